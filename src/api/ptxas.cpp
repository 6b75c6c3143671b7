#include "api/ptxas.hpp"

#include <sys/stat.h>

#include "api/plan_steps.hpp"
#include "api/session.hpp"

namespace cukiln {
namespace {

constexpr std::string_view neutral_ptx = "cukiln_neutral_input.ptx";

struct PtxasCommand {
  Words flags;
  std::string input;
  std::string output;
};

// Only options that leave the files' names out of the cubin. -g and -c do not.
Result<PtxasCommand> read_ptxas_command(const Words& arguments) {
  PtxasCommand command;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool takes_value =
        is_one_of(name, {"-arch", "--gpu-name", "-O", "--opt-level", "-fmad", "--fmad",
                         "-maxrregcount", "--maxrregcount", "--regAllocOptLevel",
                         "--register-usage-level", "-Ofc", "--Ofast-compile"});
    if (!word->starts_with('-') && command.input.empty()) {
      command.input = *word;
    } else if (*word == "-o" && word + 1 != arguments.end() && command.output.empty()) {
      command.output = *++word;
    } else if (takes_value || is_one_of(*word, {"-v", "--verbose", "-lineinfo", "-m64", "-O0",
                                                "-O1", "-O2", "-O3", "-suppress-debug-info"})) {
      command.flags.push_back(*word);
      if (takes_value && name == *word && word + 1 != arguments.end())
        command.flags.push_back(*++word);
    } else {
      return fail("{} is left to ptxas", *word);
    }
  }
  struct stat status {};
  if (command.output.empty() || command.output == "-" ||
      stat(command.input.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("it needs an input file and an output file");
  return command;
}

Result<Products> run_ptxas(const CompileRequest& request, const Words& flags, std::string_view ptx,
                           const Settings& settings, const Cancellation& cancellation) {
  const auto session = TRY(Session::open(request.environment, settings, cancellation));
  const std::string& folder = session->workspace().scratch.path();
  const std::string input = fmt::format("{}/{}", folder, neutral_ptx);
  const std::string output = input + ".cubin";
  TRY(write_file(input, ptx));
  Words command{request.nvcc};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {input, "-o", output});
  Environment extra;
  extra.set(nesting_variable, "1");
  ToolRun run = TRY(session->workspace().run(command, {output}, extra));
  Products products{{TRY(read_produced_file(output, "cubin"))},
                    std::move(run.finished.messages),
                    run.finished.exit.cpu_seconds,
                    std::move(run.recording.dependencies)};
  if (contains(products.files.front().content, neutral_ptx))
    return fail("the cubin holds the name of a file");
  for (std::string* text : {&products.messages.out, &products.messages.err})
    *text = replace_all(*text, input, neutral_ptx);
  return products;
}

}  // namespace

Result<CompileReport> stand_in_for_ptxas(const CompileRequest& request, const Settings& settings,
                                         const Cancellation& cancellation) {
  const PtxasCommand command = TRY(read_ptxas_command(request.arguments));
  const std::string ptx = TRY(read_file(command.input));
  KeyBuilder key("ptxas");
  key.add(absolute_path(request.nvcc)).add(command.flags).add(digest_of(ptx));
  add_ambient_variables(request.environment, key);
  Products products = TRY(find_or_make(key.key(), request.environment, settings, cancellation, [&] {
    return run_ptxas(request, command.flags, ptx, settings, cancellation);
  }));
  products.files.front().name = command.output;
  TRY(deliver(products.files));
  for (std::string* text : {&products.messages.out, &products.messages.err})
    *text = replace_all(*text, neutral_ptx, command.input);
  return CompileReport{.outcome = products.from_store ? Outcome::hit : Outcome::compiled,
                       .reason = products.from_store ? "" : "the PTX, its options or ptxas are new",
                       .messages = std::move(products.messages)};
}

}  // namespace cukiln
