#include "tools/nvcc_plan.hpp"

#include "debug/command.hpp"
#include "plan/host_dependency_file.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "toolchain/program_kind.hpp"

namespace cukiln {
namespace {

bool asks_for_debug_information(const NvccArguments& arguments) {
  return std::any_of(
      arguments.options().begin(), arguments.options().end(), [](const NvccOption& option) {
        return is_one_of(option.name, {"debug", "device-debug"}) ||
               (is_one_of(option.name, {"compiler-options", "?"}) &&
                has_host_debug_flag(split(replace_all(option.value, " ", ","), ',')));
      });
}

// In a run path these are meant for the loader, but with one backslash too many nvcc's shell gets
// them.
Words unset_loader_names(const Request& request, std::string_view dryrun, Findings& findings) {
  Words unset;
  Dependencies on_variables;
  for (const char* name : {"ORIGIN", "PLATFORM", "LIB"}) {
    if (request.environment.find(name) || !(contains(dryrun, fmt::format("${}", name)) ||
                                            contains(dryrun, fmt::format("${{{}", name))))
      continue;
    unset.emplace_back(name);
    on_variables.add({Fact::Kind::variable, name});
  }
  findings.depend_here_on(on_variables);
  return unset;
}

}  // namespace

Result<NvccArguments> read_plannable(const Request& request) {
  NvccArguments arguments = TRY(NvccArguments::read(request.arguments, request.environment)
                                    .map_error(as_decline(because::command)));
  if (kind_of_program(request.program) == ProgramKind::script && !arguments.inputs().empty())
    return decline(because::wrapper, "{} is a script, which may do more than nvcc's plan shows",
                   request.program);
  TRY(arguments.check_supported());
  // Its purpose is a reproducible path in debug information, and cukiln's scratch folder has none.
  if (arguments.has("objdir-as-tempdir") && asks_for_debug_information(arguments))
    return decline(because::command, "--objdir-as-tempdir with debug information is left to nvcc");
  return arguments;
}

Result<Plan> ask_for_plan(const Request& request, NvccArguments arguments, Workspace& workspace,
                          bool is_debug_build) {
  ToolRunner& tools = workspace.tools();
  Words command =
      is_debug_build ? without_generic_pass(request.arguments, arguments) : request.arguments;
  command.insert(command.begin(), {request.program, "--dryrun"});
  ToolRun dryrun = TRY(tools.observe(command));
  // CUDA 12.8 cannot make a dry run with --threads, which changes no stage.
  if (!dryrun.finished.exit.succeeded() && arguments.has("threads"))
    dryrun = TRY(tools.observe(without_options(command, arguments, {"threads"})));
  const auto& [exit, messages] = dryrun.finished;
  if (!exit.succeeded())
    return decline(because::command, "nvcc refuses the command\n{}", trim(messages.err));
  if (!messages.out.empty()) return decline(because::command, "nvcc has something to print");
  workspace.findings.depend_here_on(dryrun.recording.dependencies);

  Plan plan =
      TRY(parse_plan(messages.err, unset_loader_names(request, messages.err, workspace.findings))
              .map_error(as_decline(because::command)));
  plan.arguments = std::move(arguments);
  tools.use_variables(plan.variables);
  if (plan.arguments.keeps_intermediates()) return plan;
  TRY(plan_host_dependency_file(plan).map_error(as_decline(because::command)));
  TRY(confine_to(tools.scratch().path(), plan).map_error(as_decline(because::command)));
  for (const Delivery& delivery : plan.deliveries) TRY(make_folders(folder_of(delivery.made_at)));
  if (is_debug_build) drop_device_code_text(plan);
  return plan;
}

Result<std::vector<ProducedFile>> read_deliveries(const Plan& plan) {
  std::vector<ProducedFile> files;
  for (const auto& [made_at, destination] : plan.deliveries) {
    files.push_back(TRY(read_produced_file(made_at, destination)));
    // Some linkers record their output's whole path.
    if (plan.stages.back().kind == StageKind::host_link && contains(files.back().content, made_at))
      return decline(because::flags, "the output holds its own path");
  }
  return files;
}

}  // namespace cukiln
