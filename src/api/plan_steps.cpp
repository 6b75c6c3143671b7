#include "api/plan_steps.hpp"

#include <sys/stat.h>

namespace cukiln {

Result<> check_can_be_planned(const NvccArguments& arguments) {
  TRY(arguments.check_supported());
  // Its purpose is a reproducible path in debug information, and cukiln's scratch folder has none.
  if (arguments.has("objdir-as-tempdir") &&
      (arguments.has("debug") || arguments.has("device-debug") ||
       std::any_of(arguments.options().begin(), arguments.options().end(),
                   [](const NvccOption& option) {
                     return is_one_of(option.name, {"compiler-options", "?"}) &&
                            contains(option.value, "-g");
                   }))) {
    return fail("--objdir-as-tempdir with debug information is left to nvcc");
  }
  return {};
}

Words dryrun_command(const std::string& nvcc, const Words& arguments) {
  Words command{nvcc, "--dryrun"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Result<Plan> ask_for_plan(const std::string& nvcc, const Words& words,
                          const NvccArguments& arguments,
                          const std::function<Result<Finished>(const Words& command)>& run) {
  Finished dryrun = TRY(run(dryrun_command(nvcc, words)));
  // CUDA 12.8 cannot make a dry run with --threads, which changes no stage.
  if (!dryrun.exit.succeeded() && arguments.has("threads"))
    dryrun = TRY(run(dryrun_command(nvcc, without_options(words, arguments, {"threads"}))));
  if (!dryrun.exit.succeeded()) return fail("nvcc refuses the command");
  if (!dryrun.messages.out.empty()) return fail("nvcc has something to print");
  return parse_plan(dryrun.messages.err);
}

Messages in_nvcc_order(const Plan& plan, const std::vector<Messages>& by_stage, bool verbose) {
  Messages messages{"", plan.warnings};
  for (std::size_t i = 0; i < by_stage.size(); ++i) {
    if (verbose) messages.err += plan.stages[i].transcript;
    messages.append(by_stage[i]);
  }
  if (verbose && by_stage.size() == plan.stages.size()) messages.err += plan.closing_transcript;
  return messages;
}

Result<Products> find_or_make(const Digest& key, const Environment& environment,
                              const Settings& settings, const Cancellation& cancellation,
                              const std::function<Result<Products>()>& make) {
  if (settings.disabled || settings.store_folder.empty()) return make();
  const Store store = settings.store();
  const ResultCache cache(store, environment);
  if (auto found = cache.find(key)) return found;
  if (!store.prepare()) return make();
  auto products = cache.find_or_make(key, cancellation, make);
  store.trim(settings.acceleration.cukiln_program);
  return products;
}

Result<std::vector<ProducedFile>> read_deliveries(const Plan& plan) {
  std::vector<ProducedFile> files;
  for (const Delivery& delivery : plan.deliveries)
    files.push_back(TRY(read_produced_file(delivery.made_at, delivery.destination)));
  return files;
}

Result<> deliver(const std::vector<ProducedFile>& files) {
  for (const ProducedFile& file : files) {
    struct stat status {};
    if (lstat(file.name.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      return fail("the output {} is not a regular file", file.name);
    }
    TRY(publish_file(file.name, file.content, file.executable ? 0777 : 0666));
  }
  return {};
}

}  // namespace cukiln
