#include "accelerate/snapshot/source_header.hpp"

#include <unistd.h>

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/pragma_state.hpp"
#include "accelerate/snapshot/source_prefix.hpp"
#include "accelerate/snapshot/varying_macros.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

// `main_file` starts with a quote. A precompiled header would keep the name that it was built
// under.
bool uses_main_file(std::string_view preprocessed, const std::string& main_file) {
  while (!preprocessed.empty()) {
    const std::string_view line = take_line(preprocessed);
    if (!contains(line, main_file)) continue;
    const auto marker = parse_line_marker(line);
    if (!marker || marker->enters()) return true;
  }
  return false;
}

class SourceHeader {
 public:
  SourceHeader(Workspace& workspace, const std::string& compiler, const GccCompile& compile,
               const SourcePrefix& source)
      : workspace_(workspace), compiler_(compiler), compile_(compile), source_(source) {
    uses_own_folder_ = source.searches_unknown_names;
    for (const std::string& name : source.quoted_includes) {
      const std::string beside = fmt::format("{}/{}", folder_of(compile.source), name);
      observe_path(beside, beside_source_);
      uses_own_folder_ = uses_own_folder_ || path_exists(beside) || name.starts_with("..");
    }
    KeyBuilder key = workspace.tool_key("header of a source");
    key.add(compiler).add(compile.dependency_flag).add(source.essence);
    key.add(uses_own_folder_ ? "in " + compile.source : "");
    macros_ = VaryingMacros(workspace.store, key.key(), compile.flags);
  }

  Result<Products> compile_tail() {
    const Digest key = macros_.key();
    if (!workspace_.store.seen_before(key) && !macros_.were_just_found()) return fail("");
    Descriptor lock = TRY(workspace_.store.lock(key, workspace_.cancellation));
    auto known = workspace_.cache.find(key);
    if (known && known->files.empty()) return fail("{}", known->messages.err);
    auto path = known ? find_compiled(*known) : std::nullopt;
    if (path) {
      workspace_.reused("snapshot");
    } else {
      known = TRY(build());
      TRY(workspace_.cache.save(key, *known));
      if (known->files.empty()) return fail("{}", known->messages.err);
      path = find_compiled(*known);
      if (!path) return fail("it was evicted at once");
    }
    lock.close();
    return compile_after(*known, *path);
  }

 private:
  [[nodiscard]] std::optional<std::string> find_compiled(const Products& known) const {
    return workspace_.store.find_bulk(Decoder(known.content_of("digest")).get<Digest>());
  }

  // The compiler reads the file `text` when it opens `input`, so that it searches and names files
  // as it would for the real source.
  Result<Dependencies> run_quietly(Words command, const Words& more, const std::string& input,
                                   const std::string& text, const Words& outputs) const {
    command.insert(command.begin(), compiler_);
    command.insert(command.end(), more.begin(), more.end());
    command.insert(command.end(), {input, "-o", outputs.front()});
    Environment extra;
    extra.set(hook::replaced_variable, input);
    extra.set(hook::replacement_variable, text);
    ToolRun run = TRY(workspace_.run(command, outputs, extra, true));
    if (!run.finished.messages.empty()) return fail("the compiler has messages");
    run.recording.dependencies.forget_file(input);
    return std::move(run.recording.dependencies);
  }

  // A result with no files says why these headers get none.
  Result<Products> build() const {
    const std::string folder = TRY(workspace_.scratch.make_subfolder());
    const std::string text = folder + "/cukiln_neutral_source.cpp";
    const std::string input = uses_own_folder_ ? compile_.source : text;
    const std::string uses_file = folder + "/uses.ii";
    const std::string rule = folder + "/uses.d";
    TRY(write_file(text, fmt::format("{}{}", source_.text, use_probe)));
    Words probe{"-E", "-dU"};
    if (!compile_.dependency_flag.empty())
      probe.insert(probe.end(), {compile_.dependency_flag, "-MF", rule, "-MT", "target"});
    Products known{.dependencies =
                       TRY(run_quietly(compile_.flags, probe, input, text, {uses_file, rule}))};
    const std::string uses = TRY(read_file(uses_file));
    TRY(macros_.check_unused(workspace_.store, source_.text, uses, known.dependencies));
    if (const auto& reason = known.dependencies.unrepeatable()) return fail("{}", *reason);

    const auto precompile = [&]() -> Result<std::string> {
      if (!contains(uses, "\n#undef cukiln_use_probe\n")) return fail("the compiler is not gcc");
      if (uses_main_file(uses, "\"" + input)) return fail("a header uses the source's name");
      std::string pragmas = TRY(pragmas_to_repeat(uses));
      // Repeated after the header, it would not cover the header's templates.
      if (contains(pragmas, "diagnostic error")) return fail("a header makes a warning an error");
      TRY(write_file(text, source_.text));
      known.dependencies.merge(TRY(
          run_quietly(macros_.other_flags(), {"-x", "c++-header"}, input, text, {text + ".gch"})));
      return pragmas;
    };
    const auto pragmas = precompile();
    TRY(workspace_.cancellation.check());
    if (!pragmas) {
      known.messages.err = pragmas.error().message;
      return known;
    }
    const Digest digest = TRY(workspace_.store.put_bulk(TRY(read_file(text + ".gch"))));
    unlink((text + ".gch").c_str());
    Words headers = read_prerequisites(read_file(rule).value_or(""));
    if (!headers.empty()) headers.erase(headers.begin());
    known.files = {{"digest", Encoder().put(digest).bytes()},
                   {"pragmas", *pragmas},
                   {"headers", join(headers, "\n")}};
    return known;
  }

  Result<Products> compile_after(const Products& known, const std::string& compiled) const {
    const std::string folder = TRY(workspace_.scratch.make_subfolder());
    const std::string header = folder + "/prefix.h";
    const std::string tail = folder + "/tail.cpp";
    const std::string object = folder + "/tail.o";
    TRY(write_file(header, "#error the precompiled header was refused\n"));
    if (symlink(absolute_path(compiled).c_str(), (header + ".gch").c_str()) != 0)
      return fail_system("write in", folder);
    // In a header of their own, since a #line in the source would turn some warnings off.
    TRY(write_file(folder + "/pragmas.h", known.content_of("pragmas")));
    TRY(write_file(tail, std::string(source_.tail_line - 1, '\n').append(source_.tail)));
    Products products{
        .dependencies = TRY(run_quietly(
            compile_.flags, {"-c", "-include", header, "-include", folder + "/pragmas.h"},
            compile_.source, tail, {object}))};
    // __TIMESTAMP__ would be that of the tail's copy.
    if (const auto& reason = products.dependencies.unrepeatable()) return fail("{}", *reason);
    products.dependencies.merge(known.dependencies);
    products.dependencies.merge(beside_source_);
    products.files = {TRY(read_produced_file(object, compile_.object))};
    if (!compile_.dependency_flag.empty()) {
      Words headers = split(known.content_of("headers"), '\n');
      std::erase(headers, "");
      products.files.push_back({compile_.dependency_file, TRY(write_rule(compile_, headers))});
    }
    return products;
  }

  Workspace& workspace_;
  const std::string& compiler_;
  const GccCompile& compile_;
  const SourcePrefix& source_;
  Dependencies beside_source_;
  bool uses_own_folder_ = false;
  VaryingMacros macros_;
};

}  // namespace

Result<Products> compile_with_source_header(Workspace& workspace, const std::string& compiler,
                                            const GccCompile& compile) {
  Dependencies on_source;
  observe_path(compile.source, on_source);
  const std::string text = TRY(read_file(compile.source));
  const SourcePrefix source = split_source(text);
  if (source.text.empty() || contains(base_name(real_path(compiler)), "clang")) return fail("");
  if (source.tail_needs_headers || contains(source.tail, "__has_include"))
    return fail("the source looks for a header after its first code");
  if (has_host_debug_flag(compile.flags) || has_word(compile.flags, "-Wunused-macros") ||
      std::any_of(compile.flags.begin(), compile.flags.end(),
                  [](const std::string& flag) { return contains(flag, "-prefix-map="); }))
    return fail("a flag makes the object depend on the headers' place in the source");
  if (compile.source.find_first_of("\"\\\n") != std::string::npos)
    return fail("the source's name has a quote, a backslash or a line break");
  Products products = TRY(SourceHeader(workspace, compiler, compile, source).compile_tail());
  observe_path(compile.source, on_source);  // Disagrees with the first look if it was edited.
  products.dependencies.merge(on_source);
  return products;
}

}  // namespace cukiln
