#include "report/headline.hpp"

#include <cmath>

#include "base/file.hpp"
#include "formats/short_name.hpp"
#include "timeline/coverage.hpp"

namespace cukiln {
namespace {

constexpr std::size_t steps_shown = 4;
constexpr std::size_t name_width = 32;

std::string percent(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string totals(const Profile& profile, const Coverage& coverage) {
  const double total = profile.total_seconds;
  std::string text = format_seconds(total);
  if (const auto rest = profile.unattributed_seconds) {
    text += profile.is_live ? fmt::format(", {} named", percent(total - *rest, total))
                            : fmt::format(", of which {} ({}) is in no named row",
                                          format_seconds(*rest), percent(*rest, total));
  }
  if (!profile.is_live) return fmt::format("{}; read as {}.", text, join(profile.formats, " + "));
  text +=
      fmt::format(", {} in a header, template, function or pass", percent(coverage.entity, total));
  if (coverage.sampled > 0) text += fmt::format(" ({} sampled)", percent(coverage.sampled, total));
  return text + ".";
}

}  // namespace

std::string describe_path(const std::vector<PathStep>& path) {
  std::vector<Nanoseconds> durations;
  durations.reserve(path.size());
  for (const PathStep& step : path) durations.push_back(step.duration);
  std::sort(durations.rbegin(), durations.rend());
  const Nanoseconds shortest = durations[std::min(steps_shown, path.size()) - 1];
  Words steps;
  for (const PathStep& step : path) {
    if (step.duration >= shortest && steps.size() < steps_shown) {
      steps.push_back(fmt::format(
          "{} {}",
          clipped(step.name.size() > name_width ? base_name(step.name) : step.name, name_width),
          format_seconds(to_seconds(step.duration))));
    }
  }
  const std::size_t more = path.size() - steps.size();
  return fmt::format("Critical path: {}{}.", join(steps, " > "),
                     more > 0 ? fmt::format(", and {} shorter", more) : "");
}

std::string format_seconds(double seconds) {
  const double size = std::abs(seconds);
  if (size < 0.1) return fmt::format("{:.1f} ms", seconds * 1000);
  return fmt::format("{:.{}f} s", seconds, size < 10 ? 2 : size < 100 ? 1 : 0);
}

Words headline(const Profile& profile) {
  const Coverage coverage = coverage_of(profile.timeline.tracks);
  Words lines{totals(profile, coverage)};
  if (coverage.parallel > 0.01 * profile.total_seconds) {
    lines.push_back(fmt::format("Work ran in parallel, so self times add up to {} more than that.",
                                format_seconds(coverage.parallel)));
  }
  if (const auto& cost = profile.measuring) {
    lines.push_back(fmt::format(
        "Measuring cost {}{} of CPU: {} against {} untraced{}.", cost->is_estimate ? "about " : "",
        format_seconds(cost->cpu_seconds - cost->untraced_cpu_seconds),
        format_seconds(cost->cpu_seconds), format_seconds(cost->untraced_cpu_seconds),
        cost->is_estimate ? " (an estimate)" : ""));
  }
  return lines;
}

}  // namespace cukiln
