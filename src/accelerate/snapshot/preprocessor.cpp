#include "accelerate/snapshot/preprocessor.hpp"

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/macro_table.hpp"
#include "accelerate/snapshot/source_prefix.hpp"
#include "accelerate/snapshot/varying_macros.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

class KnownPrefix {
 public:
  KnownPrefix(Workspace& workspace, const Stage& stage, std::string path, std::string_view source)
      : workspace_(workspace),
        stage_(stage),
        path_(std::move(path)),
        source_(split_source(source)),
        flags_(stage.command.begin(), stage.command.end() - 3) {
    // A prefix that takes nothing from the source's own folder serves sources in any folder.
    uses_own_folder_ = source_.searches_unknown_names;
    for (const std::string& name : source_.quoted_includes) {
      if (name.starts_with('/')) continue;
      const std::string beside = fmt::format("{}/{}", folder_of(path_), name);
      observe_path(beside, beside_source_);
      uses_own_folder_ = uses_own_folder_ || path_exists(beside) || name.starts_with("..");
    }
    KeyBuilder key = workspace.tool_key("preprocessed prefix");
    key.add(source_.essence);
    key.add(uses_own_folder_ ? "in " + path_.substr(0, path_.rfind('/') + 1) : "");
    key.add(has_host_debug_flag(flags_) ? current_folder() + workspace.environment.get("PWD") : "");
    macros_ = VaryingMacros(workspace.store, key.key(), flags_);
    key_ = macros_.key();
  }

  [[nodiscard]] bool applies() const { return !source_.tail_needs_headers; }

  // Writes the stage's output. An empty error: the prefix is not known.
  Result<Products> preprocess_tail() const {
    auto known = workspace_.cache.find(key_);
    if (!known) return fail("");
    if (known->files.empty()) return fail("{}", known->messages.err);
    Products products{.dependencies = std::move(known->dependencies)};
    const std::string tail = TRY(run_on_tail(
        known->content_of("macros"), known->content_of("marker flags"), products.dependencies));
    const std::string prefix = replace_all(known->content_of("text"), neutral_source, path_);
    TRY(write_file(stage_.outputs.front(), prefix + tail));
    products.dependencies.merge(beside_source_);
    return products;
  }

  // After a full run. Costs two more runs, so it waits until it has seen the same prefix twice.
  void learn(const Products& full, StageControl& control) const {
    const auto split = split_preprocessed(full.content_of(base_name(stage_.outputs.front())));
    if (full.from_store || !split || !full.messages.empty() || full.dependencies.unrepeatable() ||
        !(workspace_.store.seen_before(KeyBuilder("prefix").add(key_).add(split->prefix).key()) ||
          macros_.were_just_found())) {
      return;
    }
    if (workspace_.cache.find(key_) || !control.pass_and_wait_for_idle_slot()) return;
    workspace_.cache.find_or_make(key_, workspace_.cancellation,
                                  [&] { return record(full, *split); });
  }

 private:
  // Preprocesses `text` in the source's place, and gives the output.
  Result<std::string> run_on(std::string_view text, Words command, bool in_own_folder,
                             Dependencies& dependencies, bool may_search = true) const {
    const std::string folder = TRY(workspace_.scratch.make_subfolder());
    const std::string input = fmt::format("{}/{}", folder, neutral_source);
    const std::string output = folder + "/output.ii";
    TRY(write_file(input, text));
    Environment extra;
    if (in_own_folder) {
      extra.set(hook::replaced_variable, path_);
      extra.set(hook::replacement_variable, input);
    }
    command.insert(command.end(), {in_own_folder ? path_ : input, "-o", output});
    ToolRun run = TRY(workspace_.run(command, {output}, extra, true));
    if (!run.finished.messages.empty()) return fail("the preprocessor has a message");
    const auto is_header = [&](const std::string& path) {
      return path.starts_with(folder) && path != output;
    };
    if (!may_search && std::any_of(run.recording.private_misses.begin(),
                                   run.recording.private_misses.end(), is_header)) {
      return fail("the code after the includes looks for a header");
    }
    run.recording.dependencies.forget_file(path_);
    dependencies.merge(run.recording.dependencies);
    return read_file(output);
  }

  // Gives the text that follows the prefix's.
  Result<std::string> run_on_tail(std::string_view macros, std::string_view marker_flags,
                                  Dependencies& dependencies) const {
    Words command;
    for (auto word = flags_.begin(); word != flags_.end(); ++word) {
      if (*word == "-include" && word + 1 != flags_.end()) {
        ++word;
      } else {
        command.push_back(*word);
      }
    }
    const std::string marker = fmt::format("# {} \"{}\"", source_.tail_line, path_);
    const std::string output = TRY(run_on(fmt::format("{}{}\n{}", macros, marker, source_.tail),
                                          command, false, dependencies, false));
    const std::size_t start = find_text(output, "\n" + marker + "\n");
    if (start == std::string::npos)
      return fail("the preprocessor's line markers have an unknown form");
    const std::string_view tail = std::string_view(output).substr(start + 1 + marker.size());
    if (contains(tail, neutral_source)) return fail("the source uses __BASE_FILE__");
    return fmt::format("{}{}{}", marker, marker_flags, tail);
  }

  // A result with no files says why this prefix gets no shortcut.
  Result<Products> record(const Products& full, const SplitSource& split) const {
    Products known;
    const auto run_with = [&](const char* flag, std::string_view probe = counter_probe) {
      Words command = flags_;
      command.emplace_back(flag);
      return run_on(fmt::format("{}{}", source_.text, probe), command, uses_own_folder_,
                    known.dependencies);
    };
    if (!macros_.names().empty()) {
      const std::string uses = run_with("-dU", use_probe).value_or("");
      TRY(workspace_.cancellation.check());
      // With -g3, the preprocessed text has the command's definitions too.
      TRY(macros_.check_unused(workspace_.store, fmt::format("{}{}", source_.text, split.prefix),
                               uses, known.dependencies));
    }
    const std::string history = TRY(run_with("-dD"));
    const std::string table = TRY(run_with("-dM"));
    known.dependencies.settle();
    Dependencies of_all_runs = full.dependencies;
    of_all_runs.merge(known.dependencies);
    of_all_runs.settle();
    if (of_all_runs.unrepeatable()) return fail("a header changed meanwhile");

    auto macros = make_macro_replay(history, table);
    if (!macros) {
      known.messages.err = macros.error().message;
      return known;
    }
    for (const Fact& fact : known.dependencies.facts()) {
      if (fact.kind == Fact::Kind::file)
        *macros += repeat_poison_pragmas(TRY(read_file(fact.subject)));
    }
    // The tail's first marker returns from a header, unless the source includes none.
    const std::string flags(parse_line_marker(split.tail.substr(0, split.tail.find('\n')))->flags);
    const auto tail = run_on_tail(*macros, flags, of_all_runs);
    TRY(workspace_.cancellation.check());
    if (!tail) {
      known.messages.err = tail.error().message;
    } else if (contains(split.prefix, "\"" + path_ + "\"")) {
      known.messages.err = "a header uses the source's name";
    } else if (located_lines(*tail) != located_lines(split.tail)) {
      known.messages.err = "the tail alone preprocesses differently";
    } else {
      known.files = {
          {"text", split.prefix}, {"macros", std::move(*macros)}, {"marker flags", flags}};
    }
    return known;
  }

  Workspace& workspace_;
  const Stage& stage_;
  std::string path_;
  SourcePrefix source_;
  Words flags_;  // The command without its input and output.
  Dependencies beside_source_;
  bool uses_own_folder_ = false;
  VaryingMacros macros_;
  Digest key_;
};

}  // namespace

Result<Products> run_preprocessor(Workspace& workspace, const Stage& stage, StageControl& control) {
  const auto run_in_full = [&] {
    return run_through_store(workspace, stage, [&] { return run_as_planned(workspace, stage); });
  };
  const Words& command = stage.command;
  if (command.size() < 4 || command[command.size() - 2] != "-o" || targets_this_machine(command))
    return run_in_full();
  const std::string& path = command[command.size() - 3];
  Dependencies on_source;
  observe_path(path, on_source);
  const auto source = read_file(path);
  if (!source || path.find_first_of("\"\\\n") != std::string::npos) return run_in_full();

  const KnownPrefix prefix(workspace, stage, path, *source);
  if (!prefix.applies()) return run_in_full();
  auto products = prefix.preprocess_tail();
  if (products) {
    observe_path(path, on_source);  // Disagrees with the first look if it was edited in between.
    products->dependencies.merge(on_source);
    return products;
  }
  if (!products.error().message.empty())
    workspace.note("preprocessed in full: " + products.error().message);
  Products full = TRY(run_in_full());
  full.dependencies.merge(on_source);
  prefix.learn(full, control);
  return full;
}

}  // namespace cukiln
