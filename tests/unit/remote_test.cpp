#include "base/scratch_folder.hpp"
#include "generators.hpp"
#include "remote/columns.hpp"
#include "remote/path_uses.hpp"
#include "remote/relocation.hpp"
#include "remote/seal.hpp"
#include "remote/service.hpp"
#include "settings/settings.hpp"

namespace cukiln {
namespace {

const Words path_pieces{"/a", "/ab", "/b", "/..", "/.", "/", "/c d"};

RC_GTEST_PROP(Roots, LeadBackToThePath, ()) {
  const Roots roots = Roots::outermost({"/a/b", "/a", "/b/c d", "/usr/include"});
  RC_ASSERT(roots.paths() == (Words{"/a", "/b/c d"}));
  const std::string path = *rc::gen::resize(5, text_of(path_pieces));
  RC_ASSERT(roots.local(roots.portable(path)) == path);
  const std::string moved = Roots({"/x", "/y"}).local(roots.portable(path));
  RC_ASSERT((moved != path) == (is_inside(path, "/a") || is_inside(path, "/b/c d")));
}

RC_GTEST_PROP(Roots, EncloseEveryStepOfAPath, ()) {
  const std::string path = "/a/b" + *rc::gen::resize(5, text_of(path_pieces));
  const std::string folder = enclosing_folder(path);
  RC_ASSERT(is_inside(path, folder) && is_inside(normal_path(path), folder));
  RC_ASSERT(normal_path(folder) == folder);
}

TEST(Roots, MoveInMessagesButNotInsideOtherPaths) {
  EXPECT_EQ(Roots({"/a"}).move_in_text("/a/k.cu(3): \x1b[01m/a/x \x1b[K/a \"/ab\" b/a/y /a-b",
                                       Roots({"/new"})),
            "/new/k.cu(3): \x1b[01m/new/x \x1b[K/new \"/ab\" b/a/y /a-b");
  EXPECT_EQ(Roots({"/a", "/a@2"}).move_in_text("/a@2/h /a/k", Roots({"/x", "/y"})), "/y/h /x/k");
  EXPECT_TRUE(source_mentions("-I/src/x", "/src"));
  EXPECT_FALSE(source_mentions("// example.org/project/src/x, /srcs", "/src"));
}

TEST(PathUses, TellPrintingFromComputing) {
  const auto is_only_printed = [](const std::string& code) {
    return find_path_uses(code).computed_with.empty();
  };
  for (const char* code :
       {"__assert_fail(\"x\",\n# 3 \"/p\" 3\n\"/p\", 3)", R"(std::printf("%s", f(1), "/p");)",
        R"(std::cerr << f(1, 2) << "/p" << 3;)"}) {
    EXPECT_TRUE(is_only_printed(code)) << code;
  }
  for (const char* code :
       {R"(printf("%d", sizeof("/p"));)", R"(printf("%d", "/p"[1]);)", R"(printf("%s", "/p" + 2);)",
        R"(printf("%s", "at " "/p");)", R"(printf("%d", hash(1, "/p"));)",
        R"(printf("%d", H{1, "/p"});)", R"(printf("%d", H<1, "/p", 2>::n);)",
        R"(cout << 1; h << "/p";)", R"(cout << (h << "/p");)", R"(printf("%d", 1, L"/p");)",
        R"(log.printf(0, "/p");)", R"(own::cout << "/p";)", R"(T<1>::printf(0, "/p");)"}) {
    EXPECT_FALSE(is_only_printed(code)) << code;
  }
}

RC_GTEST_PROP(Relocation, OfPtxGoesThereAndBack, ()) {
  const std::string ptx =
      *text_of({"\t.file\t1 \"/a/k.cu\"\n", ".global .align 1 .b8 $str$1[5] = {47, 97, 47, 107};\n",
                ".global .b8 table[3] = {47, 97, 47};\n",
                ".b8 95,48,48,48,48,48\n.b8 48,48,49,95,49,95,107,95 // a name\n",
                "\tcall _00000001_1_k_f;\n", ".b8 \n", ".b8 300\n", ".x .b8 ] = {[};\n", "\n"});
  const auto moved = [](const std::string& text, const Words& from, const Words& to) {
    return rewrite_ptx(
        text,
        [&](std::string_view path) {
          return Roots({to[0]}).local(Roots({from[0]}).portable(path));
        },
        [&](std::string& bytes) { change_module_ids(bytes, {from[1]}, {to[1]}); });
  };
  const Words here{"/a", "_00000001_1_k_"};
  const Words there{"/bb", "_00000002_1_k_"};
  const std::string result = moved(ptx, here, there);
  RC_ASSERT(moved(result, there, here) == ptx);
  RC_ASSERT(contains(result, "$str$1[6] = {47, 98, 98, 47, 107};") == contains(ptx, "$str"));
  RC_ASSERT(contains(result, ".b8 48,48,50,95") == contains(ptx, "a name"));
  RC_ASSERT(contains(result, "{47, 97, 47}") == contains(ptx, "table"));
  RC_ASSERT(!contains(result, "\"/a/") && !contains(result, here[1]));
}

RC_GTEST_PROP(PtxColumns, HasEachLinesLastColumn, (unsigned line, unsigned own, unsigned callers)) {
  const std::string ptx = fmt::format(
      "\t.local .b8 x[8];\n\t.loc\t2 {0} {1}\n\t.loc\t1 4 2, function_name $L, inlined_at 2 {0} "
      "{2}\n\t.file\t1 \"/a/h.h\"\n\t.file\t2 \"/a b/k.cu\"\n",
      line, own, callers);
  const PtxColumns table = read_ptx_columns(ptx);
  RC_ASSERT(table.paths.size() == 2U && table.paths.contains("/a b/k.cu"));
  RC_ASSERT(table.last_columns.size() == 2U);
  RC_ASSERT(table.last_columns.at({"k.cu", line}) == std::max(own, callers));
}

TEST(Relocation, SwapsModuleIdsAndSeesAStranger) {
  const Words ids{"_00000001_1_k_", "_00000002_1_k_"};
  std::string bytes = ids[0] + ids[1];
  EXPECT_TRUE(change_module_ids(bytes, ids, {ids[1], ids[0]}));
  EXPECT_EQ(bytes, ids[1] + ids[0]);
  bytes = "x_0badf00d_1_k_";
  EXPECT_FALSE(change_module_ids(bytes, ids, ids));
}

RC_GTEST_PROP(Seal, OpensOnlyWhatItsKeyClosedUnderThatName, (const std::string& content)) {
  const Seal seal("the team's key");
  const Digest key = digest_of("key");
  std::string bytes = seal.close(key, content).value();
  RC_ASSERT(seal.open(key, bytes).value() == content);
  RC_ASSERT(!seal.open(digest_of("other"), bytes) && !Seal("").open(key, bytes));
  RC_ASSERT(seal.name_of(key) != Seal("").name_of(key));
  const std::size_t at = *rc::gen::inRange<std::size_t>(0, bytes.size());
  RC_ASSERT(!seal.open(key, bytes.substr(0, at)));
  bytes[at] = static_cast<char>(bytes[at] ^ *rc::gen::inRange(1, 256));
  RC_ASSERT(!seal.open(key, bytes));
}

RC_GTEST_PROP(RemoteSettings, KeepAnyPasswordOutOfSight, ()) {
  const std::string password =
      "SECRET" + *text_of({"/", "@", ":", "?", "#", " ", "%", "SECRET", "://"});
  Environment environment;
  environment.set("CUKILN_REMOTE", fmt::format(" https://ann:{}@[::1]:8080/a/\r\n", password));
  environment.set("CUKILN_SETTINGS", "/dev/null");
  const RemoteSettings settings = read_settings(environment).remote;
  RC_ASSERT(settings.address() == "https://[::1]:8080/a");
  RC_ASSERT(settings.user == "ann" && settings.password == password);
}

TEST(RemoteSettings, NeverSendATokenToPartOfAPath) {
  Environment environment;
  environment.set("CUKILN_REMOTE_TOKEN", "token");
  environment.set("CUKILN_SETTINGS", "/dev/null");
  for (const char* address :
       {"http://host/jobs/ws@tmp", "http://host:80/ws@tmp", "http://[::1]/ws@tmp"}) {
    environment.set("CUKILN_REMOTE", address);
    EXPECT_FALSE(read_settings(environment).remote.enabled()) << address;
  }
  environment.set("CUKILN_REMOTE", "redis://reader@host");
  EXPECT_EQ(read_settings(environment).remote.user, "reader");
}

class FolderTransport final : public Transport {
 public:
  Result<std::optional<std::string>> get(const std::string& name) override {
    return read_file(FIXTURES "/remote-v1/" + name);
  }
  Result<> put(const std::string& /*name*/, const std::string& /*bytes*/) override {
    return fail("it is read-only");
  }
};

// Written by the first release with a shared store. Every later one must read it.
TEST(SharedFormat, Version1Opens) {
  const auto scratch = ScratchFolder::create(Environment::current()).value();
  const std::string checkout = scratch->path();
  ASSERT_TRUE(write_file(checkout + "/a.h", "int a;\n"));
  Job job{.verb = Job::Verb::find,

          .store_folder = checkout + "/store",
          .store_size = 1U << 20U,
          .key = KeyBuilder("fixture", KeyLife::lasting).key(),
          .roots = {checkout, "/toolkit"},
          .environment = {"CPATH=/headers"}};
  job.settings.team_key = "0123456789abcdef";
  job.settings.timeout_seconds = 60;
  const auto server = std::make_shared<FolderTransport>();
  const Answer answer = carry_out(job, server);
  ASSERT_TRUE(answer.succeeded) << answer.reason;
  EXPECT_EQ(answer.carried.roots, (Words{"/checkout", "/toolkit"}));
  EXPECT_EQ(answer.carried.module_ids, Words{"_00000001_1_k_"});
  EXPECT_EQ(answer.carried.stages.at(0).files.at(0).form, CarriedFile::Form::ptx);
  EXPECT_EQ(answer.carried.stages.at(0).files.at(0).content, "// code\n");
  EXPECT_EQ(answer.carried.stages.at(0).err, "a warning\n");
  EXPECT_EQ(answer.carried.cpu_seconds, 1.5);

  ASSERT_TRUE(write_file(checkout + "/b.h", ""));
  EXPECT_EQ(carry_out(job, server).reason, checkout + "/b.h exists only here");
  job.environment.clear();
  EXPECT_EQ(carry_out(job, server).reason, "the variable CPATH differs");
  job.roots.back() = "/elsewhere";
  EXPECT_EQ(carry_out(job, server).reason, "its result is tied to /toolkit, since it must be");
}

}  // namespace
}  // namespace cukiln
