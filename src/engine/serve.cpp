#include "engine/serve.hpp"

#include <sys/stat.h>

#include "base/stopwatch.hpp"
#include "engine/journal.hpp"

namespace cukiln {
namespace {

class ValueTool final : public Tool {
 public:
  ValueTool(const Digest& key, const std::function<Result<Products>(Workspace&)>& make,
            bool has_store)
      : key_(key), make_(make), has_store_(has_store) {}
  Result<Digest> key() override { return key_; }
  Result<Products> make(Workspace& workspace) override { return make_(workspace); }
  Result<> deliver(Products& /*products*/) override { return {}; }
  [[nodiscard]] bool stores_result() const override { return has_store_; }

 private:
  Digest key_;
  const std::function<Result<Products>(Workspace&)>& make_;
  bool has_store_;
};

Result<> make_and_store(Tool& tool, const Digest& key, Workspace& workspace, Report& report) {
  report.products = TRY(tool.make(workspace));
  report.products.dependencies.merge(workspace.findings.dependencies());
  const Products stored = report.products;  // Delivering may put the user's names into it.
  TRY(tool.deliver(report.products));
  if (!tool.stores_result()) return {};
  if (const auto saved = workspace.cache.save(key, stored); !saved)
    workspace.findings.note("not stored", saved.error());
  workspace.store.trim(workspace.settings.program);
  return {};
}

// Fills in all of the report but its exit, which an error decides.
Result<> find_or_make(Tool& tool, const Environment& environment, const Settings& settings,
                      const Cancellation& cancellation, Report& report) {
  const Store store = settings.store();
  const Digest key = TRY(tool.key());
  const auto look_up = [&]() -> Result<Products> {
    if (settings.verify) return decline(because::setting, "CUKILN_VERIFY is set");
    if (!tool.stores_result()) return decline(because::new_command);
    return ResultCache(store, environment).find(key);
  };
  auto found = look_up();
  Descriptor lock;
  Result<> writable;
  if (!found) {
    TRY(tool.check());
    if (!settings.store_folder.empty() && !settings.disabled) {
      writable = store.prepare();
      lock = TRY(store.lock(key, cancellation));
      found = look_up();
    }
  }
  if (found) {
    report.outcome = Outcome::hit;
    report.products = std::move(*found);
    return tool.deliver(report.products);
  }

  report.cause = found.error();
  if (report.cause->reason == because::new_command)
    report.cause->message = tool.explain_new_command(store);
  const auto workspace = TRY(Workspace::open(environment, settings, cancellation,
                                             lock ? store.folder() + "/processors" : ""));
  // One that stores nothing is a part of another.
  const Descriptor announcement =
      lock && tool.stores_result() ? store.announce_compile() : Descriptor();
  if (!writable) workspace->findings.note(writable.error().message);
  Result<> made = make_and_store(tool, key, *workspace, report);
  report.account = workspace->findings.account();
  report.outcome = report.products.from_store ? Outcome::hit : Outcome::compiled;
  if (report.outcome == Outcome::hit) report.cause.reset();
  return made;
}

Result<> try_serving(Tool& tool, const Request& request, const Settings& settings,
                     const Cancellation& cancellation, Report& report) {
  if (settings.disabled) return decline(because::setting, "CUKILN_DISABLE is set");
  if (request.environment.find(nesting_variable))
    return decline(because::command, "cukiln was called from inside a compile");
  TRY(check_store_is_named(settings.store_folder));
  try {
    return find_or_make(tool, request.environment, settings, cancellation, report);
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
}

}  // namespace

Result<> Tool::deliver(Products& products) { return publish_outputs(products.files); }

std::string Tool::explain_new_command(const Store& /*store*/) {
  return "the command or its input is new";
}

Report serve(Tool& tool, const Request& request, const Settings& settings,
             const Cancellation& cancellation, const Events& events) {
  const Stopwatch stopwatch;
  Report report;
  if (auto served = try_serving(tool, request, settings, cancellation, report); !served) {
    const Error& error = served.error();
    if (error.is_rejection()) {
      report.products = {.messages = error.diagnostics};
      report.exit = Exit{.status = error.status};
    } else {
      report = {.cause = error};
    }
  }
  if (cancellation.requested()) return report;
  if (events.say)
    events.say(
        {report.products.messages.out, report.products.messages.err + report.account.remarks});
  if (report.outcome == Outcome::passthrough) {
    if (!events.fall_back) return report;
    report.exit = events.fall_back(*report.cause);
    // The compile that a wrapper starts has a record of its own.
    if (!report.exit || report.cause->reason == because::wrapper) return report;
  }
  record_compile(request, settings, report, tool.sources(), stopwatch.seconds());
  return report;
}

Result<Products> serve_value(const Digest& key, const Environment& environment,
                             const Settings& settings, const Cancellation& cancellation,
                             const std::function<Result<Products>(Workspace&)>& make) {
  ValueTool tool(key, make, !settings.disabled && !settings.store_folder.empty());
  Report report;
  TRY(find_or_make(tool, environment, settings, cancellation, report));
  return std::move(report.products);
}

KeyBuilder request_key(const Request& request, const Settings& settings) {
  KeyBuilder key("whole compile");
  key.add(request.program).add(request.arguments).add(current_folder());
  add_ambient_variables(request.environment, key);
  for (const char* name : {"PATH", "PWD", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    key.add(variable_digest(request.environment, name));
  key.add(settings.exact ? "exact" : "").add(settings.to_terminal ? "terminal" : "");
  add_trust(settings, key);
  return key;
}

Result<> publish_outputs(const std::vector<ProducedFile>& files) {
  for (const ProducedFile& file : files) {
    struct stat status {};
    if (lstat(file.name.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
      return decline(because::command, "the output {} is not a regular file", file.name);
    TRY(publish_file(file.name, file.content, file.executable ? 0777 : 0666));
  }
  return {};
}

}  // namespace cukiln
