#include "store/store.hpp"

#include <filesystem>

#include "base/identity.hpp"
#include "engine/serve.hpp"
#include "generators.hpp"
#include "store/entry.hpp"

namespace cukiln {
namespace {

RC_GTEST_PROP(Keys, DifferWhenAnyFieldDoes, ()) {
  const auto fields =
      rc::gen::resize(3, rc::gen::container<Words>(text_of({"a", "b", std::string(1, '\0')})));
  const Words left = *fields;
  const Words right = *fields;
  RC_ASSERT((KeyBuilder("k").add(left).key() == KeyBuilder("k").add(right).key()) ==
            (left == right));
  RC_ASSERT(KeyBuilder("k").add(left).key() != KeyBuilder("other").add(left).key());
}

RC_GTEST_PROP(Keys, OfARequestFollowWhatChangesItsResult,
              (const Words& arguments, const std::string& value)) {
  const Request request{"/nvcc", arguments, {}};
  const Digest key = request_key(request, {}).key();
  const auto with = [&](const char* name) {
    Request other = request;
    other.environment.set(name, value);
    return request_key(other, {}).key();
  };
  RC_ASSERT(with("NVCC_APPEND_FLAGS") != key && with("PATH") != key && with("CUKILN_LOG") == key);
  RC_ASSERT(request_key({"/other/nvcc", arguments, {}}, {}).key() != key);
  Settings exact;
  exact.exact = true;
  RC_ASSERT(request_key(request, exact).key() != key);
}

TEST(Keys, OnlyLastingOnesAreThoseOfVersion1) {
  EXPECT_NE(KeyBuilder("k").key(), KeyBuilder("k", KeyLife::lasting).key());
  EXPECT_EQ(KeyBuilder("k").key(), KeyBuilder("k", KeyLife::lasting).add(own_identity()).key());
}

RC_GTEST_PROP(Entry, IsWholeOrAbsent, (const std::string& content)) {
  const Digest key = digest_of("key");
  std::string bytes = pack_entry(key, content).value();
  RC_ASSERT(unpack_entry(key, bytes).value() == content);
  RC_ASSERT(!unpack_entry(digest_of("other"), bytes));
  const std::size_t at = *rc::gen::inRange<std::size_t>(0, bytes.size());
  RC_ASSERT(!unpack_entry(key, bytes.substr(0, at)));
  bytes[at] = static_cast<char>(bytes[at] ^ *rc::gen::inRange(1, 256));
  RC_ASSERT(!unpack_entry(key, bytes));
}

RC_GTEST_PROP(Dependencies, SurviveEncoding, (const Words& subjects)) {
  Dependencies dependencies;
  for (const std::string& subject : subjects) {
    dependencies.add(
        {Fact::Kind::absent, subject, {1, 2, 3, 4, 5}, digest_of(subject), {"a", "b c"}});
  }
  const std::string bytes = dependencies.encode();
  RC_ASSERT(Dependencies::decode(bytes)->encode() == bytes);
  RC_ASSERT(bytes.empty() || !Dependencies::decode(bytes.substr(0, bytes.size() - 1)));
}

RC_GTEST_PROP(Sizes, ReadInEverySpelling, (std::uint16_t number)) {
  const auto unit = *rc::gen::element<std::string>("G", "g", " GiB", "GB");
  RC_ASSERT(parse_size(fmt::format(" {}{}\r", number, unit)).value() == std::uint64_t{number}
                                                                            << 30U);
  RC_ASSERT(!parse_size(fmt::format("{}X", number)) && !parse_size(fmt::format("-{}", number)));
}

// Written by the first release. Every later one must read it.
TEST(StoreFormat, Version1Opens) {
  const auto scratch = ScratchFolder::create(Environment::current()).value();
  std::filesystem::copy(FIXTURES "/store-v1", scratch->path(),
                        std::filesystem::copy_options::recursive);
  const Store store(scratch->path(), 1U << 20U);
  Environment environment;
  environment.set("CPATH", "/headers");
  const Digest key = KeyBuilder("fixture", KeyLife::lasting).add(Words{"-c", "a.cu"}).key();

  const Products products = ResultCache(store, environment).find(key).value();
  EXPECT_EQ(products.content_of("a.out"), "program");
  EXPECT_TRUE(products.files.at(0).executable);
  EXPECT_EQ(products.messages.err, "a warning\n");
  EXPECT_EQ(products.cpu_seconds, 1.5);
  EXPECT_EQ(ResultCache(store, {}).find(key).error().message, "the variable CPATH changed");
  EXPECT_TRUE(store.find_bulk(digest_of("bulk")));
  EXPECT_EQ(store.ledger().read().counters.hits, 3U);
  EXPECT_EQ(store.ledger().read().last_compile, "the last compile\n");
}

}  // namespace
}  // namespace cukiln
