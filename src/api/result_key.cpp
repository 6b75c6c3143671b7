#include "api/result_key.hpp"

#include <sys/stat.h>

#include "api/plan_steps.hpp"
#include "api/session.hpp"

namespace cukiln {

Result<std::string> result_key(const CompileRequest& request, const Settings& settings,
                               const Cancellation& cancellation) {
  const NvccArguments arguments = TRY(NvccArguments::read(request.arguments, request.environment));
  TRY(check_can_be_planned(arguments));
  const auto session = TRY(open_or_explain(request, settings, arguments, cancellation));
  const Workspace& workspace = session->workspace();
  const auto portable = [&](std::string_view text) {
    return replace_all(text, workspace.scratch.path(), "<scratch>");
  };
  KeyBuilder key("result");
  key.add(settings.acceleration.exact ? "exact" : "");
  for (const std::string& input : arguments.inputs()) key.add(digest_of(TRY(read_file(input))));
  for (const Stage& stage : session->plan().stages) {
    if (stage.command.empty()) continue;
    struct stat tool {};
    stat(workspace.tool_environment().find_program(stage.command.front()).c_str(), &tool);
    key.add(static_cast<std::uint64_t>(tool.st_size))
        .add(static_cast<std::uint64_t>(tool.st_mtim.tv_sec))
        .add(stage.command.size());
    for (const std::string& word : stage.command) key.add(portable(word));
    // A plain C++ file is compiled in one stage, which is asked for its preprocessed text instead.
    const bool compiles_source = stage.kind == StageKind::host_compile && stage.inputs.empty();
    if (stage.kind != StageKind::preprocess && !compiles_source) continue;
    Words command = stage.command;
    if (compiles_source) command.emplace_back("-E");
    const Finished run = TRY(workspace.observe(command)).finished;
    if (!run.exit.succeeded())
      return fail("the preprocessor {}\n{}", run.exit.describe(), trim(run.messages.err));
    key.add(digest_of(portable(TRY(read_file(stage.outputs.front())))));
  }
  return key.public_key();
}

}  // namespace cukiln
