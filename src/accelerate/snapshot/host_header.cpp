#include "accelerate/snapshot/host_header.hpp"

#include <unistd.h>

#include <map>

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "formats/cpp_lexer.hpp"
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

// gcc does not save the state of pragmas in a precompiled header. Those for diagnostics are
// repeated after it, and the others must have no effect left at its end.
class PragmaState {
 public:
  void add(std::string_view line) {
    const std::vector<Token> words = tokenize(directive_operand(line));
    if (words.empty()) return;
    const std::string_view name = words[words[0] == "GCC" && words.size() > 1 ? 1 : 0].text;
    const int change =
        static_cast<int>(contains(line, "push")) - static_cast<int>(contains(line, "pop"));
    if (name == "diagnostic") {
      repeated_.append(line).push_back('\n');
    } else if (is_one_of(name, {"push_options", "pop_options", "optimize", "target"})) {
      lasting_ |= (depths_["options"] += change) <= 0 && change == 0;
    } else if (is_one_of(name, {"pack", "visibility"})) {
      lasting_ |= (depths_[name] += change) <= 0 && change == 0;
    } else {
      lasting_ |= !is_one_of(name, {"unroll", "system_header", "ivdep", "once"}) &&
                  !name.starts_with("nv_");
    }
  }

  [[nodiscard]] Result<std::string> to_repeat() const {
    if (lasting_ || std::any_of(depths_.begin(), depths_.end(),
                                [](const auto& open) { return open.second != 0; })) {
      return fail("a header leaves a #pragma in force");
    }
    return repeated_;
  }

 private:
  std::string repeated_;
  std::map<std::string_view, int> depths_;
  bool lasting_ = false;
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
  PragmaState pragmas;
  const std::string_view prefix = text.substr(0, cut);
  for (std::size_t at = 0; (at = find_text(prefix, "\n#pragma", at)) != std::string_view::npos;) {
    std::string_view from_here = prefix.substr(++at);
    pragmas.add(take_line(from_here));
  }
  const auto neutral = [&](std::string_view code) {
    return replace_all(code, fmt::format("{}{}", namespace_stem, module_id),
                       fmt::format("{}{}", namespace_stem, given_module_id()));
  };
  return HostCode{replace_all(neutral(prefix), fmt::format(" \"{}\"\n", first->file),
                              fmt::format(" \"{}\"\n", neutral_source)),
                  fmt::format("# 1 \"{}\"\n{}{}", first->file, TRY(pragmas.to_repeat()),
                              neutral(text.substr(cut))),
                  module_id};
}

// The later -x overrides the one in `flags`.
Words host_command(Words flags, const std::string& language, const std::string& input,
                   const std::string& output) {
  flags.insert(flags.end(), {"-x", language, input, "-o", output});
  return flags;
}

// Gives the header's path in the store.
Result<std::string> find_or_build_header(Workspace& workspace, const Words& flags,
                                         const std::string& prefix) {
  const Digest key = workspace.tool_key("host header").add(flags).add(prefix).key();
  if (!workspace.store.seen_before(key)) return fail("");
  Descriptor lock;
  for (const bool locked : {false, true}) {
    if (locked) lock = TRY(workspace.store.lock(key, workspace.cancellation));
    const auto known = workspace.cache.find(key);
    if (!known) continue;
    if (known->files.empty()) return fail("the host compiler has messages for the headers");
    if (auto path = workspace.store.find_bulk(Decoder(known->content_of("digest")).get<Digest>())) {
      workspace.depend_on(known->dependencies);
      return std::move(*path);
    }
  }
  const std::string header = TRY(workspace.scratch.make_subfolder()) + "/prefix.h";
  const std::string compiled = header + ".gch";
  TRY(write_file(header, prefix));
  ToolRun run = TRY(workspace.run(host_command(flags, "c++-header", header, compiled), {compiled}));
  Products built{.dependencies = std::move(run.recording.dependencies)};
  if (!run.finished.messages.empty()) {
    workspace.cache.save(key, built);
    return fail("the host compiler has messages for the headers");
  }
  if (const auto digest = workspace.store.put_bulk(TRY(read_file(compiled)))) {
    built.files = {{"digest", Encoder().put(*digest).bytes()}};
    workspace.cache.save(key, built);
  }
  workspace.depend_on(built.dependencies);
  return compiled;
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

Result<Products> compile_tail(Workspace& workspace, const Stage& stage, const std::string& input) {
  Words flags(stage.command.begin(), stage.command.end() - 3);
  if (has_host_debug_flag(flags) || targets_this_machine(flags) ||
      std::any_of(flags.begin(), flags.end(), [](const std::string& flag) {
        return starts_with_one_of(flag, {"-flto", "-fsanitize", "-include", "-frecord"});
      })) {
    return fail("a host flag would put the header's neutral names into the object");
  }
  const HostCode code = TRY(split_host_code(TRY(read_file(input))));
  const std::string compiled_header = TRY(find_or_build_header(workspace, flags, code.prefix));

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

Result<Products> compile_with_host_header(Workspace& workspace, const Stage& stage) {
  const Words& command = stage.command;
  if (command.size() < 4 || !command[command.size() - 3].ends_with(".cudafe1.cpp") ||
      !has_word(stage.inputs, command[command.size() - 3]) || contains(command.front(), "clang")) {
    return fail("");
  }
  auto products = compile_tail(workspace, stage, command[command.size() - 3]);
  if (products || products.error().message.empty()) return products;
  return fail("no precompiled host header: {}", products.error().message);
}

}  // namespace cukiln
