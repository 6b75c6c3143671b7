// .ninja_log: start and end in milliseconds, a file time, the output, and the command's hash.
#include <set>
#include <unordered_set>

#include "profile/logs/log_text.hpp"
#include "profile/logs/ninja_builds.hpp"
#include "profile/logs/readers.hpp"

namespace cukiln {
namespace {

constexpr std::string_view heading = "# ninja log v";

// A paste may have turned the tabs into spaces, and a prefix may have numbers of its own.
std::optional<NinjaJob> parse_job(std::string_view line) {
  const auto words = words_of(line);
  if (words.size() < 5 || words.back().size() > 16 ||
      words.back().find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i + 4 < words.size(); ++i) {
    const auto start =
        parse_number<std::uint32_t>(words[i].substr(words[i].find_last_not_of("0123456789") + 1));
    const auto end = parse_number<std::uint32_t>(words[i + 1]);
    const auto file_time = parse_number<std::uint64_t>(words[i + 2]);
    if (!start || !end || !file_time || *start > *end) continue;
    // Reproducible builds date their files to 1970.
    if (words[i + 2].size() < 9 && *file_time > 1) continue;
    return NinjaJob{*start,
                    *end,
                    *file_time,
                    {words[i + 3].begin(), words[words.size() - 2].end()},
                    words.back()};
  }
  return std::nullopt;
}

// A job has a line for each of its outputs.
std::vector<NinjaJob> jobs_in(const LastBuild& build, const std::vector<NinjaJob>& lines) {
  std::vector<NinjaJob> jobs;
  std::set<std::tuple<std::int64_t, std::int64_t, std::string_view>> seen;
  for (const std::size_t line : build.lines) {
    const NinjaJob& job = lines[line];
    if (seen.emplace(job.start, job.end, job.hash).second) jobs.push_back(job);
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const NinjaJob& left, const NinjaJob& right) {
    return left.start < right.start;
  });
  return jobs;
}

void note_what_is_left_out(const LastBuild& build, const std::vector<NinjaJob>& lines,
                           Profile& profile) {
  if (build.lines.size() == lines.size()) return;
  std::unordered_set<std::string_view> outputs;
  for (const std::size_t line : build.lines) outputs.insert(lines[line].output);
  const NinjaJob* slowest = nullptr;
  for (std::size_t line = lines.size(); line-- > 0;) {
    const NinjaJob& job = lines[line];
    if (outputs.insert(job.output).second &&
        (slowest == nullptr || job.end - job.start > slowest->end - slowest->start))
      slowest = &job;
  }
  std::string text = fmt::format("This is the log's last build, with {} of its {} lines.",
                                 build.lines.size(), lines.size());
  if (!build.is_in_order)
    text += " They are out of order, as after recompaction, so their file times chose them.";
  if (slowest != nullptr) {
    text += fmt::format(" Of what it did not rebuild, {} took longest: {:.2f} s.", slowest->output,
                        static_cast<double>(slowest->end - slowest->start) / 1000);
  }
  profile.note(text);
}

Profile last_build_in(const std::vector<NinjaJob>& lines, int version) {
  const LastBuild build = find_last_build(lines, version);
  const std::vector<NinjaJob> jobs = jobs_in(build, lines);
  const auto time = [&](std::int64_t milliseconds) {
    return (milliseconds - jobs.front().start) * 1'000'000;
  };
  Profile profile;
  profile.formats = {"ninja-log"};
  Lanes lanes;
  Nanoseconds length = 0;
  std::vector<Track>& tracks = profile.timeline.tracks;
  for (const NinjaJob& job : jobs) {
    const std::size_t lane = lanes.place(job.start, job.end);
    if (lane == tracks.size()) tracks.push_back({"ninja", fmt::format("lane {}", lane + 1)});
    tracks[lane].spans.push_back({.start = time(job.start),
                                  .duration = time(job.end) - time(job.start),
                                  .name = profile.timeline.texts.add(job.output),
                                  .kind = SpanKind::job});
    length = std::max(length, time(job.end));
  }
  for (Track& track : tracks) nest(track.spans);
  profile.close_at(length);
  note_what_is_left_out(build, lines, profile);
  if (build.may_be_two) {
    profile.note(
        "This may be two builds: the job that ends it could also have run alone, later. To be "
        "sure, delete the log and build again.");
  }
  return profile;
}

}  // namespace

Profile read_ninja_log(const Words& lines) {
  Profile profile;
  std::vector<NinjaJob> jobs;
  std::optional<int> version;
  const auto close_log = [&] {
    if (!jobs.empty()) profile.append(last_build_in(jobs, version.value_or(0)));
    jobs.clear();
  };
  for (const std::string_view line : lines) {
    if (const std::size_t at = line.find(heading); at != std::string_view::npos) {
      close_log();
      version = parse_number<int>(trim(line.substr(at + heading.size()))).value_or(0);
    } else if (version || std::count(line.begin(), line.end(), '\t') >= 4) {
      if (const auto job = parse_job(line)) jobs.push_back(*job);
    }
  }
  close_log();
  return profile;
}

}  // namespace cukiln
