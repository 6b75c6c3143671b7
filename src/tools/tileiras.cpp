#include "tools/tileiras.hpp"

#include <sys/stat.h>

#include "tile/tileiras.hpp"

namespace cukiln {
namespace {

Digest key_of(const TileJob& job, const Environment& environment) {
  KeyBuilder key("tileiras");
  key.add(absolute_path(job.tileiras))
      .add(job.flags)
      .add(job.bytecode)
      .add(job.wants_remarks ? "remarks" : "");
  add_ambient_variables(environment, key);
  return key.key();
}

Result<Products> run_tileiras(const TileJob& job, const ToolRunner& tools) {
  const std::string stem = tools.scratch().path() + "/kernel.";
  TRY(write_file(stem + "tilebc", job.bytecode));
  Words command{job.tileiras, stem + "tilebc", "-o", stem + "cubin"};
  command.insert(command.end(), job.flags.begin(), job.flags.end());
  if (job.wants_remarks) command.push_back("--remarks-output-file=" + stem + "remarks");
  ToolRun run = TRY(tools.observe(command));
  if (!run.finished.exit.succeeded())
    return tl::unexpected(
        tile_tool_error(job.tileiras, run.finished, job.bytecode, tools.user_environment()));
  const Words writes = std::move(run.recording.foreign_writes);
  Products products = std::move(run).products();
  products.files.push_back(TRY(read_produced_file(stem + "cubin", "cubin")));
  if (path_exists(stem + "remarks"))
    products.files.push_back(TRY(read_produced_file(stem + "remarks", "remarks")));
  if (std::any_of(writes.begin(), writes.end(), path_exists))
    products.dependencies.mark_unrepeatable("tileiras wrote another file");
  return products;
}

}  // namespace

Result<Products> assemble_tile(const TileJob& job, const Environment& environment,
                               const Settings& settings) {
  return serve_value(key_of(job, environment), environment, settings, Cancellation(),
                     [&](Workspace& workspace) { return run_tileiras(job, workspace.tools()); });
}

Result<Digest> TileirasTool::key() {
  command_ = TRY(TileirasCommand::read(request_.arguments).map_error(as_decline(because::command)));
  struct stat status {};
  if (stat(command_.input.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return decline(because::command, "the input is not a regular file");
  job_ = {request_.program, command_.flags, TRY(read_file(command_.input)),
          !command_.remarks.empty()};
  return key_of(job_, request_.environment);
}

Result<Products> TileirasTool::make(Workspace& workspace) {
  return run_tileiras(job_, workspace.tools());
}

Result<> TileirasTool::deliver(Products& products) {
  for (ProducedFile& file : products.files)
    file.name = file.name == "cubin" ? command_.output : command_.remarks;
  return publish_outputs(products.files);
}

Result<std::string> tile_text(std::string_view bytecode, const Environment& environment,
                              bool with_locations) {
  TRY(read_tile_version(bytecode));
  const Descriptor input = TRY(make_memory_file(bytecode));
  Words command{TRY(find_disassembler(environment)), input.shared_path()};
  if (with_locations) command.emplace_back("--print-debug-info");
  Finished run = TRY(run_captured({command, environment}, Cancellation()));
  if (!run.exit.succeeded())
    return tl::unexpected(tile_tool_error(command.front(), run, bytecode, environment));
  return std::move(run.messages.out);
}

}  // namespace cukiln
