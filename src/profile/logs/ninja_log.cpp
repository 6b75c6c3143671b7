// .ninja_log: start and end in milliseconds, a file time, the output, and the command's hash.
#include "profile/logs/log_text.hpp"
#include "profile/logs/readers.hpp"

namespace cukiln {
namespace {

struct Job {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  std::string_view output;
  std::string_view hash;
};

// A paste may have turned the tabs into spaces, and a prefix may have numbers of its own.
std::optional<Job> parse_job(std::string_view line) {
  const auto words = words_of(line);
  if (words.size() < 5 || words.back().size() > 16 ||
      words.back().find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i + 4 < words.size(); ++i) {
    const auto start =
        parse_number<std::uint32_t>(words[i].substr(words[i].find_last_not_of("0123456789") + 1));
    const auto end = parse_number<std::uint32_t>(words[i + 1]);
    const bool has_file_time = parse_number<std::uint64_t>(words[i + 2]).has_value() &&
                               (words[i + 2].size() >= 9 || words[i + 2] == "0");
    if (start && end && has_file_time && *start <= *end)
      return Job{*start, *end, {words[i + 3].begin(), words[words.size() - 2].end()}, words.back()};
  }
  return std::nullopt;
}

}  // namespace

Profile read_ninja_log(const Words& lines) {
  std::vector<Job> jobs;
  std::size_t builds = 1;
  bool has_heading = false;
  for (const std::string& line : lines) {
    has_heading |= contains(line, "# ninja log v");
    const auto job = parse_job(line);
    if (!job || !(has_heading || std::count(line.begin(), line.end(), '\t') >= 4)) continue;
    if (!jobs.empty() && job->end < jobs.back().end) {  // Each build starts its clock anew.
      jobs.clear();
      ++builds;
    }
    const bool is_another_output = !jobs.empty() && job->start == jobs.back().start &&
                                   job->end == jobs.back().end && job->hash == jobs.back().hash;
    if (!is_another_output) jobs.push_back(*job);
  }
  Profile profile;
  if (jobs.empty()) return profile;
  profile.formats = {"ninja-log"};
  const std::uint32_t last_end = jobs.back().end;
  std::stable_sort(jobs.begin(), jobs.end(),
                   [](const Job& left, const Job& right) { return left.start < right.start; });
  const auto time = [&](std::uint32_t milliseconds) {
    return Nanoseconds{milliseconds - jobs.front().start} * 1'000'000;
  };
  Lanes lanes;
  std::vector<Track>& tracks = profile.timeline.tracks;
  for (const Job& job : jobs) {
    const std::size_t lane = lanes.place(job.start, job.end);
    if (lane == tracks.size()) tracks.push_back({"ninja", fmt::format("lane {}", lane + 1)});
    tracks[lane].spans.push_back({.start = time(job.start),
                                  .duration = time(job.end) - time(job.start),
                                  .name = profile.timeline.texts.add(job.output),
                                  .kind = SpanKind::job});
  }
  for (Track& track : tracks) nest(track.spans);
  profile.close_at(time(last_end));
  if (builds > 1) {
    profile.note(fmt::format(
        "This is the last of {} builds in the log. A log that ninja has recompacted has lost its "
        "order: delete it and build again.",
        builds));
  }
  return profile;
}

}  // namespace cukiln
