#include "report/answer.hpp"

#include "base/result.hpp"
#include "formats/short_name.hpp"
#include "report/headline.hpp"
#include "report/prose.hpp"

namespace cukiln {
namespace {

std::size_t count_compiles(const Views& views) {
  std::size_t count = 0;
  for (const Row& row : views["files"].rows) count += row.count;
  return count;
}

std::string cost_sentence(const Profile& profile, const Views& views) {
  const std::string total = format_seconds(profile.total_seconds);
  if (profile.exit_status != 0)
    return fmt::format("Ended with status {} after {}.", profile.exit_status, total);
  const std::size_t count = count_compiles(views);
  const std::string cpu = format_seconds(profile.compiler_seconds());
  if (!profile.measuring) return fmt::format("{} in {}.", counted(count, "compile"), total);
  return count == 1 ? fmt::format("nvcc needs {} of CPU for {}.", cpu,
                                  short_path(views["files"].rows.front().name, 60))
                    : fmt::format("{} need {} of CPU.", counted(count, "compile"), cpu);
}

// Spans are in wall time, which a busy machine stretches.
double stretch_of(const Profile& profile, const Views& views) {
  return profile.measuring && profile.measuring->cpu_seconds > 0
             ? to_seconds(views["stages"].whole) / profile.measuring->cpu_seconds
             : 1;
}

std::string launcher_sentence(const std::vector<LauncherRun>& runs) {
  double seconds = 0;
  std::size_t hits = 0;
  std::map<std::string, std::size_t> reused;
  for (const LauncherRun& run : runs) {
    seconds += run.seconds;
    hits += run.outcome == "hit" ? 1 : 0;
    for (const std::string& what : run.outcome == "hit" ? Words{} : run.reused) ++reused[what];
  }
  Words parts{fmt::format("{} came whole from the store", hits)};
  for (const auto& [what, count] : reused)
    parts.push_back(fmt::format("{} reused a {}", count, what));
  return fmt::format(
      "The tables are plain nvcc's. Through cukiln, the launcher here, {} took {}: {}.",
      counted(runs.size(), "compile"), format_seconds(seconds), join(parts, ", "));
}

Fix fix_of(const Advice& advice, const Profile& profile) {
  const double saving = advice.saving_seconds.value_or(0);
  std::string where = !advice.place.empty()           ? short_path(advice.place, 48)
                      : advice.kind == "architecture" ? "nvcc's flags"
                      : advice.code.empty()           ? short_path(advice.file, 48)
                                                      : "the build's wall time";
  if (advice.compiles > 1) where += fmt::format(", over {} compiles", advice.compiles);
  const double whole = profile.compiler_seconds();
  return {format_seconds(saving), advice.share > 0 || whole <= 0 ? advice.share : saving / whole,
          where, advice.text, advice.code};
}

}  // namespace

ProfileAnswer answer_of(const Profile& profile, const Views& views) {
  ProfileAnswer answer;
  (profile.is_live ? answer.accounting : answer.opening) = headline(profile);
  if (profile.is_live) answer.opening = {cost_sentence(profile, views)};
  if (const double stretch = stretch_of(profile, views); stretch > 1.5) {
    answer.opening.push_back(fmt::format(
        "The machine was busy, so times in the tables are about {:.1f} times the CPU's.", stretch));
  }
  if (const auto path = critical_path(profile); path.size() > 1) {
    // A path through all compiles says no more than their table.
    const bool is_news = is_build(views) && path.size() < count_compiles(views);
    (is_news ? answer.opening : answer.accounting).push_back(describe_path(path));
  }
  if (!profile.launcher_runs.empty())
    answer.opening.push_back(launcher_sentence(profile.launcher_runs));

  std::vector<Advice> advice = profile.advice;
  std::stable_sort(advice.begin(), advice.end(), [](const Advice& left, const Advice& right) {
    return left.saving_seconds > right.saving_seconds;
  });
  for (const Advice& one : advice) {
    if (one.saving_seconds) {
      answer.fixes.push_back(fix_of(one, profile));
    } else {
      answer.opening.push_back((one.kind == "inference" ? "Inference: " : "Advice: ") + one.text);
    }
  }
  if (answer.fixes.empty() && profile.measuring && profile.exit_status == 0)
    answer.opening.emplace_back("No flag or one-line edit that cukiln knows would save much.");
  for (const std::string& note : profile.notes) answer.remarks.push_back("Note: " + note);
  return answer;
}

bool is_build(const Views& views) { return views["files"].rows.size() > 1; }

// A build's lines would repeat each include for each file, and one file's includes are in its
// lines.
bool is_usual(const View& view, const Views& views) {
  if (view.key == "files" && !view.rows.empty() && view.rows.front().kind == SpanKind::job)
    return true;
  if (is_one_of(view.key, {"files", "includes"})) return is_build(views);
  if (view.key == "lines") return !is_build(views);
  if (view.key == "functions") return views["kernels"].rows.empty();
  return view.key != "overlapping";
}

}  // namespace cukiln
