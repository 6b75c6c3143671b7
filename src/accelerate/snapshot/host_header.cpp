#include "accelerate/snapshot/host_header.hpp"

#include <unistd.h>

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/pragma_state.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

// cudafe++ turns anonymous namespaces into one named after the module id. The header has a neutral
// name for it, and the real one is put back in the assembly text.
constexpr std::string_view namespace_stem = "_GLOBAL__N_";
constexpr std::string_view namespace_macro = "\n#define _NV_ANON_NAMESPACE _GLOBAL__N_";

struct HostCode {
  std::string prefix;
  std::string tail;
  std::string module_id;
};

Result<HostCode> split_host_code(std::string_view text) {
  const std::size_t macro = text.rfind(namespace_macro);
  std::string_view rest = text;
  const auto first = parse_line_marker(take_line(rest));
  if (macro == std::string_view::npos || !first)
    return fail("cudafe++'s output has an unknown form");
  std::string_view after_macro = text.substr(macro + namespace_macro.size());
  const std::string module_id(take_line(after_macro));

  // The tail starts where the last header before the main file's first code ends.
  std::size_t cut = 0;
  bool in_header = false;
  while (rest.data() < text.data() + macro) {
    const std::size_t offset = text.size() - rest.size();
    const std::string_view line = take_line(rest);
    const auto marker = parse_line_marker(line);
    if (marker && !marker->file.empty()) {
      if (in_header) cut = offset;
      in_header = marker->file != first->file;
    } else if (cut > 0 && !in_header && !line.starts_with('#') && !trim(line).empty()) {
      break;
    }
  }
  const std::string_view prefix = text.substr(0, cut);
  const auto neutral = [&](std::string_view code) {
    return replace_all(code, fmt::format("{}{}", namespace_stem, module_id),
                       fmt::format("{}{}", namespace_stem, given_module_id()));
  };
  return HostCode{replace_all(neutral(prefix), fmt::format(" \"{}\"\n", first->file),
                              fmt::format(" \"{}\"\n", neutral_source)),
                  fmt::format("# 1 \"{}\"\n{}{}", first->file, TRY(pragmas_to_repeat(prefix)),
                              neutral(text.substr(cut))),
                  module_id};
}

// The later -x overrides the one in `flags`.
Words host_command(Words flags, const std::string& language, const std::string& input,
                   const std::string& output) {
  flags.insert(flags.end(), {"-x", language, input, "-o", output});
  return flags;
}

// A host compile that could use a header.
struct HostJob {
  Words flags;  // Without the input and output.
  std::string input;
  HostCode code;
  Digest key;
};

Result<HostJob> read_job(const Workspace& workspace, const Stage& stage) {
  const Words& command = stage.command;
  if (stage.kind != StageKind::host_compile || command.size() < 4 ||
      contains(command.front(), "clang"))
    return fail("");
  HostJob job{{command.begin(), command.end() - 3}, command[command.size() - 3], {}, {}};
  if (!job.input.ends_with(".cudafe1.cpp") || !has_word(stage.inputs, job.input)) return fail("");
  if (has_host_debug_flag(job.flags) || targets_this_machine(job.flags) ||
      std::any_of(job.flags.begin(), job.flags.end(), [](const std::string& flag) {
        return starts_with_one_of(flag, {"-flto", "-fsanitize", "-include", "-frecord"});
      })) {
    return fail("a host flag would put the header's neutral names into the object");
  }
  job.code = TRY(split_host_code(TRY(read_file(job.input))));
  job.key = workspace.tool_key("host header").add(job.flags).add(job.code.prefix).key();
  return job;
}

// Its path in the store. An error with no message: there is none yet.
Result<std::string> find_header(Workspace& workspace, const Digest& key) {
  const auto known = workspace.cache.find(key);
  if (!known) return fail("");
  if (known->files.empty()) return fail("the host compiler has messages for the headers");
  auto path = workspace.store.find_bulk(Decoder(known->content_of("digest")).get<Digest>());
  if (!path) return fail("");
  workspace.depend_on(known->dependencies);
  return std::move(*path);
}

// A result with no files says that these headers get none.
Result<> build_header(const Workspace& workspace, const HostJob& job) {
  const std::string header = TRY(workspace.scratch.make_subfolder()) + "/prefix.h";
  const std::string compiled = header + ".gch";
  TRY(write_file(header, job.code.prefix));
  ToolRun run =
      TRY(workspace.run(host_command(job.flags, "c++-header", header, compiled), {compiled}));
  Products built{.dependencies = std::move(run.recording.dependencies)};
  if (run.finished.messages.empty()) {
    built.files = {
        {"digest", Encoder().put(TRY(workspace.store.put_bulk(TRY(read_file(compiled))))).bytes()}};
  }
  return workspace.cache.save(job.key, built);
}

Result<std::string> with_real_namespace(std::string_view assembly, const std::string& module_id) {
  const std::string neutral_id = given_module_id();
  // gcc breaks long strings over several lines.
  std::string strings;
  for (std::string_view rest = assembly; !rest.empty();) {
    const std::string_view line = trim(take_line(rest));
    const std::size_t open = line.find('"');
    if (starts_with_one_of(line, {".string", ".ascii"}) && open != std::string_view::npos) {
      strings += line.substr(open + 1, line.size() - open - 2);
    }
  }
  // A string's size is fixed elsewhere in the text.
  if (contains(strings, "cukiln_neutral"))
    return fail("a string holds the name of an anonymous namespace");
  return replace_module_id(assembly, neutral_id, module_id);
}

Result<Products> compile_tail(Workspace& workspace, const Stage& stage) {
  const auto [flags, input, code, key] = TRY(read_job(workspace, stage));
  auto found = find_header(workspace, key);
  if (!found) {  // It may be in the making.
    const Descriptor lock = TRY(workspace.store.lock(key, workspace.cancellation));
    found = find_header(workspace, key);
  }
  const std::string compiled_header = TRY(found);

  // The object records its source's file name, so the tail keeps that.
  const std::string folder = TRY(workspace.scratch.make_subfolder());
  const std::string tail = fmt::format("{}/{}", folder, base_name(input));
  const std::string header = folder + "/prefix.h";
  const std::string assembly = folder + "/tail.s";
  TRY(write_file(tail, code.tail));
  TRY(write_file(header, "#error the precompiled header was refused\n"));
  if (symlink(absolute_path(compiled_header).c_str(), (header + ".gch").c_str()) != 0) {
    return fail_system("write in", folder);
  }
  Words to_assembly = flags;
  to_assembly.insert(to_assembly.end(), {"-S", "-include", header, "-iquote", folder_of(input)});
  ToolRun compiled =
      TRY(workspace.run(host_command(to_assembly, "c++", tail, assembly), {assembly}, {}, true));
  if (!compiled.finished.messages.empty()) return fail("the host compiler has messages");

  TRY(write_file(assembly, TRY(with_real_namespace(TRY(read_file(assembly)), code.module_id))));
  const ToolRun assembled = TRY(workspace.run(
      host_command(flags, "assembler", assembly, stage.outputs.front()), stage.outputs));
  if (!assembled.finished.messages.empty()) return fail("the assembler has messages");
  Products products{.dependencies = std::move(compiled.recording.dependencies)};
  products.dependencies.merge(assembled.recording.dependencies);
  return products;
}

}  // namespace

void prepare_host_header(Workspace& workspace, const Stage& host_front_end, StageControl& control) {
  for (const Stage& stage : workspace.plan().stages) {
    if (!has_word(stage.inputs, host_front_end.outputs.front())) continue;
    const auto job = read_job(workspace, stage);
    const auto is_missing = [&] {
      const auto known = workspace.cache.find(job->key);
      return !known ||
             (!known->files.empty() &&
              !workspace.store.has_bulk(Decoder(known->content_of("digest")).get<Digest>()));
    };
    if (!job || !workspace.store.seen_before(job->key) || !is_missing() ||
        !control.pass_and_wait_for_idle_slot())
      return;
    const auto lock = workspace.store.lock(job->key, workspace.cancellation);
    if (lock && is_missing()) build_header(workspace, *job);
  }
}

Result<Products> compile_with_host_header(Workspace& workspace, const Stage& stage) {
  auto products = compile_tail(workspace, stage);
  if (products || products.error().message.empty()) return products;
  return fail("no precompiled host header: {}", products.error().message);
}

}  // namespace cukiln
