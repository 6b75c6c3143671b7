#include "api/journal.hpp"

#include <nlohmann/json.hpp>

#include "formats/shell_words.hpp"

namespace cukiln {
namespace {

const char* name_of(Outcome outcome) {
  return outcome == Outcome::hit        ? "hit"
         : outcome == Outcome::compiled ? "compiled"
                                        : "passthrough";
}

std::string explanation(const CompileRequest& request, const CompileReport& report,
                        double seconds) {
  std::string text = fmt::format("command  {} {}\nfolder   {}\noutcome  {} in {:.3f} s\n",
                                 base_name(request.nvcc), join_shell_words(request.arguments),
                                 current_folder(), name_of(report.outcome), seconds);
  if (!report.reason.empty()) text += fmt::format("because  {}\n", report.reason);
  if (!report.reused.empty())
    text += fmt::format("reused   {}\n", join({report.reused.begin(), report.reused.end()}, ", "));
  for (const std::string& note : report.notes) text += fmt::format("note     {}\n", note);
  return text;
}

void append_to_log(const CompileRequest& request, const std::string& path,
                   const CompileReport& report, double seconds, int exit_status) {
  std::set<std::string> reused = report.reused;
  const bool remote = reused.erase("remote") > 0;
  const nlohmann::ordered_json line{{"outcome", name_of(report.outcome)},
                                    {"reused", reused},
                                    {"remote", remote},
                                    {"reason", report.reason},
                                    {"seconds", seconds},
                                    {"notes", report.notes},
                                    {"status", exit_status},
                                    {"arguments", request.arguments},
                                    {"folder", current_folder()}};
  // One write, so that the lines of compiles that run at once stay whole.
  if (const auto log = open_file(path, O_WRONLY | O_CREAT | O_APPEND)) {
    write_all(log->get(),
              line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n", path);
  }
}

}  // namespace

void record_compile(const CompileRequest& request, const Settings& settings,
                    const CompileReport& report, double seconds, int exit_status) {
  if (!settings.log_file.empty())
    append_to_log(request, settings.log_file, report, seconds, exit_status);
  if (settings.disabled || settings.store_folder.empty()) return;
  const Store store = settings.store();
  if (report.outcome == Outcome::passthrough && !store.prepare()) return;
  store.ledger().update([&](LedgerContent& content) {
    Counters& counters = content.counters;
    ++(report.outcome == Outcome::hit        ? counters.hits
       : report.outcome == Outcome::compiled ? counters.compiled
                                             : counters.passthrough);
    counters.with_stages += report.reused.count("stage");
    counters.with_snapshots += report.reused.count("snapshot");
    counters.with_templates += report.reused.count("template");
    (report.outcome == Outcome::hit ? content.remote.hits : content.remote.with_templates) +=
        report.reused.count("remote");
    content.last_compile = explanation(request, report, seconds);
  });
}

}  // namespace cukiln
