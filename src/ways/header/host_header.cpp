#include "ways/header/host_header.hpp"

#include "base/wire.hpp"
#include "formats/module_id.hpp"
#include "prefix/anonymous_names.hpp"
#include "prefix/prefix.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "ways/header/precompiled_header.hpp"
#include "ways/host_object.hpp"
#include "ways/planned.hpp"

namespace cukiln {
namespace {

// cudafe++ turns anonymous namespaces into one that is named after the module id.
constexpr std::string_view namespace_stem = "_GLOBAL__N_";
constexpr std::string_view namespace_macro = "\n#define _NV_ANON_NAMESPACE _GLOBAL__N_";

struct HostCode {
  Words command;  // Without the input and output.
  std::string head;
  std::string tail;
  std::string module_id;
  Digest surroundings;

  static auto fields(auto& self) {
    return std::tie(self.command, self.head, self.tail, self.module_id, self.surroundings);
  }

  [[nodiscard]] Digest key() const {
    return KeyBuilder("host header").add(surroundings).add(head).key();
  }

  // A header with this name for the namespace serves any file. The real name is put back in the
  // assembly text.
  [[nodiscard]] HostCode with_neutral_id() const {
    const auto neutral = [&](std::string_view code) {
      return replace_all(code, fmt::format("{}{}", namespace_stem, module_id),
                         fmt::format("{}{}", namespace_stem, neutral_module_id()));
    };
    return {command, neutral(head), neutral(tail), neutral_module_id(), surroundings};
  }
};

Result<HostCode> read_host_code(const StageJob& job) {
  const Words& words = job.stage.command;
  if (words.size() < 4) return decline(because::not_applicable);
  const Words command(words.begin(), words.end() - 3);
  const std::string& input = words[words.size() - 3];
  if (!input.ends_with(".cudafe1.cpp") || !has_word(job.stage.inputs, input))
    return decline(because::not_applicable);
  if (has_host_debug_flag(command) || targets_this_machine(command) ||
      std::any_of(command.begin(), command.end(), [](const std::string& flag) {
        return starts_with_one_of(flag,
                                  {"-flto", "-fsanitize", "-include", "-frecord", "-MD", "-MMD"});
      }))
    return decline(because::flags,
                   "a host flag would put the header's neutral names into the object");

  const std::string text = TRY(read_file(input));
  const Prefix prefix = TRY(Prefix::read(text));
  const auto [head, tail] = prefix.last_cut();
  const std::size_t macro = tail.rfind(namespace_macro);
  if (macro == std::string_view::npos)
    return decline(because::source, "the source has no code of its own");
  std::string_view after_macro = tail.substr(macro + namespace_macro.size());
  return HostCode{
      command, std::string(head), fmt::format("# 1 \"{}\"\n{}", prefix.main_file(), tail),
      std::string(take_line(after_macro)), job.tools.key("host compiler").add(command).key()};
}

// The code with a neutral id, unless the real one could reach a constant. Finding that out takes
// reading the whole head, which a compile leaves to idle time.
Result<HostCode> choose_module_id(const Store& store, const HostCode& code, bool may_read_head) {
  if (!contains(code.head, fmt::format("{}{}", namespace_stem, code.module_id))) return code;
  HostCode neutral = code.with_neutral_id();
  const Digest key = KeyBuilder("anonymous names").add(neutral.head).key();
  auto names = wire::decode<AnonymousNames>(store.get(key).value_or(""));
  if (!names && !may_read_head) return decline(because::new_headers);
  if (!names) {
    names.emplace().scan(code.head);
    store.put(key, wire::encode(*names));
  }
  names->scan(code.tail);
  return names->can_reach_a_constant() ? code : neutral;
}

Result<std::string> with_real_namespace(std::string_view assembly, const std::string& module_id) {
  // gcc breaks long strings over several lines.
  std::string strings;
  for (std::string_view rest = assembly; !rest.empty();) {
    const std::string_view line = trim(take_line(rest));
    const std::size_t open = line.find('"');
    if (starts_with_one_of(line, {".string", ".ascii"}) && open != std::string_view::npos)
      strings += line.substr(open + 1, line.size() - open - 2);
  }
  // A string's size is fixed elsewhere in the text.
  if (contains(strings, neutral_mark))
    return decline(because::source, "a string holds the name of an anonymous namespace");
  return replace_module_id(assembly, neutral_module_id(), module_id);
}

struct HeaderAndTail {
  PrecompiledHeader header;
  HostCode code;
  std::string real_module_id;
};

// A stub in `folder` comes before the real one.
Result<Products> compile_tail(const StageJob& job, const HeaderAndTail& parts,
                              const std::string& folder) {
  const auto& [header, code, module_id] = parts;
  // The object records its source's file name, so the tail keeps that.
  const std::string& input = job.stage.command[job.stage.command.size() - 3];
  const std::string tail = fmt::format("{}/{}", folder, base_name(input));
  const std::string assembly = folder + "/tail.s";
  TRY(write_file(tail, code.tail));
  Words compile = code.command;
  compile.insert(compile.end(), header.flags.begin(), header.flags.end());
  compile.insert(compile.end(), {"-S", "-iquote", folder_of(input), tail, "-o", assembly});
  Products products{.dependencies = header.dependencies};
  products.dependencies.merge(TRY(run_silently(job, compile, {assembly})));
  if (code.module_id != module_id)
    TRY(write_file(assembly, TRY(with_real_namespace(TRY(read_file(assembly)), module_id))));
  Words assemble = code.command;
  assemble.insert(assemble.end(), {"-x", "assembler", assembly, "-o", job.stage.outputs.front()});
  products.dependencies.merge(TRY(run_silently(job, assemble, job.stage.outputs)));
  return products;
}

Result<Products> compile_with_last_stub(const StageJob& job, const HeaderAndTail& parts) {
  const LastStub stub(job);
  const auto guess = stub.find();
  if (!guess) return decline(because::not_applicable);
  const std::string folder = TRY(job.tools.scratch().make_subfolder());
  TRY(write_file(fmt::format("{}/{}", folder, stub.name()), *guess));
  auto products = compile_tail(job, parts, folder);
  TRY(job.control.continue_after(*job.stage.stub_stage));
  return stub.is_like(*guess) ? std::move(products) : decline(because::not_applicable);
}

// `order` gets the call that has a missing one made.
Result<HeaderAndTail> find_host_header(const StageJob& job, std::function<void()>& order) {
  const HostCode real = TRY(read_host_code(job));
  auto code = choose_module_id(job.store, real, false);
  auto header = code.and_then(
      [&](const HostCode& chosen) { return PrecompiledHeader::find(job, chosen.key()); });
  if (header) return HeaderAndTail{std::move(*header), std::move(*code), real.module_id};
  // One takes hundreds of megabytes, so in a parallel build it waits until the headers come again.
  const Digest key = code ? code->key() : real.with_neutral_id().key();
  if (header.error().reason == because::new_headers &&
      (job.store.seen_before(key) || !job.store.has_other_compiles()))
    order = [&job, key, work = wire::encode(real)] {
      order_idle_work(job, host_header_way, key, work);
    };
  return tl::unexpected(header.error());
}

Result<Products> compile_with_any_header(const StageJob& job, std::function<void()>& order) {
  std::optional<Result<HeaderAndTail>> found;
  if (can_start_before_stub(job) && !found.emplace(find_host_header(job, order))) {
    job.findings.note(fmt::format("no {} for {}", host_header_way.name, job.stage.name()),
                      found->error());
    return compile_before_stub(job);
  }
  auto early = found ? compile_with_last_stub(job, **found) : decline(because::not_applicable);
  if (job.stage.stub_stage) TRY(job.control.continue_after(*job.stage.stub_stage));
  return run_through_store(job, [&]() -> Result<Products> {
    if (early || early.error().reason == because::messages) return early;
    return compile_tail(job, TRY(found ? std::move(*found) : find_host_header(job, order)),
                        TRY(job.tools.scratch().make_subfolder()));
  });
}

Result<Products> compile_host_code(const StageJob& job) {
  std::function<void()> order;
  auto products = compile_with_any_header(job, order);
  if (products && !products->from_store && job.stage.stub_stage) LastStub(job).save();
  if (order) order();
  return products;
}

Result<> make_header(const Means& means, std::string_view order) {
  const HostCode code =
      TRY(choose_module_id(means.store, wire::decode<HostCode>(order).value(), true));
  return precompile(means, {code.key(), code.command, code.head});
}

}  // namespace

const Way host_header_way{"precompiled host header", compile_host_code, make_header};

}  // namespace cukiln
