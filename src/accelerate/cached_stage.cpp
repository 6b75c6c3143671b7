#include "accelerate/cached_stage.hpp"

namespace cukiln {
namespace {

Result<Digest> stage_key(const Workspace& workspace, const Stage& stage) {
  const auto portable = [&](std::string_view text) {
    return replace_all(text, workspace.scratch.path(), "<scratch>");
  };
  KeyBuilder key = workspace.tool_key("stage");
  key.add(current_folder()).add(workspace.environment.get("PWD")).add(stage.command.size());
  for (const std::string& word : stage.command) key.add(portable(word));
  for (const std::string& input : stage.inputs) {
    key.add(portable(input)).add(portable(TRY(read_file(input))));
  }
  return key.key();
}

Result<Products> with_files(const Words& paths, Products products) {
  for (const std::string& path : paths)
    products.files.push_back(TRY(read_produced_file(path, std::string(base_name(path)))));
  return products;
}

Result<> restore_files(Workspace& workspace, const Products& products) {
  for (const ProducedFile& file : products.files) {
    TRY(write_file(workspace.scratch.path() + "/" + file.name, file.content,
                   file.executable ? 0777 : 0666));
  }
  workspace.reused("stage");
  return {};
}

}  // namespace

bool targets_this_machine(const Words& command) {
  return std::any_of(command.begin(), command.end(), [](const std::string& word) {
    if (!starts_with_one_of(word, {"@", "-specs=", "--specs="}))
      return word.ends_with("=native") || (word.starts_with("-m") && contains(word, "=native"));
    // Such a file may name another.
    const auto text = read_file(word.substr(word.find_first_of("@=") + 1));
    return !text || contains(*text, "native") || contains(*text, "@") ||
           contains(*text, "%include");
  });
}

bool has_host_debug_flag(const Words& command) {
  return std::any_of(command.begin(), command.end(), [](const std::string& word) {
    // A response file may hold anything.
    return starts_with_one_of(word, {"-g", "--debug", "-fworking-directory", "@"});
  });
}

Result<Products> run_as_planned(const Workspace& workspace, const Stage& stage,
                                const Environment& extra) {
  const bool reads_source =
      stage.kind == StageKind::preprocess || stage.kind == StageKind::host_compile;
  ToolRun run = TRY(workspace.run(stage.command, stage.outputs, extra, reads_source));
  if (targets_this_machine(stage.command)) {
    run.recording.dependencies.mark_unrepeatable("a flag tunes for this machine's processor");
  }
  return Products{.messages = std::move(run.finished.messages),
                  .cpu_seconds = run.finished.exit.cpu_seconds,
                  .dependencies = std::move(run.recording.dependencies)};
}

Result<Products> run_through_store(Workspace& workspace, const Stage& stage,
                                   const std::function<Result<Products>()>& run) {
  Products products = TRY(workspace.cache.find_or_make(
      TRY(stage_key(workspace, stage)), workspace.cancellation,
      [&]() -> Result<Products> { return with_files(stage.outputs, TRY(run())); }));
  if (products.from_store) TRY(restore_files(workspace, products));
  return products;
}

Result<Products> run_gated_through_store(Workspace& workspace, const Stage& stage,
                                         StageControl& control,
                                         const std::function<Result<Products>()>& run) {
  const Digest key = TRY(stage_key(workspace, stage));
  const std::string id_file = stage.module_id_file();
  if (auto found = workspace.cache.find(key); found && !found->files.empty()) {
    TRY(control.finish_after(*stage.module_id_stage));
    if (found->files.back().content == TRY(read_file(id_file))) {
      found->files.pop_back();  // Other stages may be reading it.
      TRY(restore_files(workspace, *found));
      return found;
    }
  }
  Products made = TRY(with_files(stage.outputs, TRY(run())));
  TRY(control.finish_after(*stage.module_id_stage));
  made = TRY(with_files({id_file}, std::move(made)));
  workspace.cache.save(key, made);
  return made;
}

}  // namespace cukiln
