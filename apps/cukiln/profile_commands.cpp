#include "profile_commands.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "api/profiled_compile.hpp"
#include "formats/shell_words.hpp"
#include "hook/gather/protocol.hpp"
#include "launcher.hpp"
#include "outputs.hpp"
#include "profile/gathering.hpp"
#include "profile/logs/log_text.hpp"
#include "profile/logs/readers.hpp"
#include "profile/profile_json.hpp"
#include "report/diff.hpp"
#include "report/headline.hpp"
#include "report/page.hpp"
#include "report/perfetto.hpp"
#include "report/trace_report.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"
#include "trace/read_trace.hpp"
#include "trace_commands.hpp"

namespace cukiln {
namespace {

int refuse(std::string_view text, int status = misuse_status) {
  complain(printable(text));
  return status;
}

void fit_to_terminal(SummaryOptions& options) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return;
  options.width = std::clamp<std::size_t>(size.ws_col, 60, 200);
  options.height = std::clamp<std::size_t>(size.ws_row, 24, 60);
}

Result<Profile> profile_in(std::string text, const std::string& path) {
  if (is_binary_trace(text) || is_ikp_trace(text))
    return tl::unexpected(in_input(path, {"it is a kernel trace; read it with `cukiln trace`"}));
  auto profile = is_profile_json(text) ? profile_from_json(text) : read_log(std::move(text));
  if (!profile) return tl::unexpected(in_input(path, profile.error()));
  return profile;
}

Result<Profile> read_logs(const Words& paths) {
  Profile all;
  for (const std::string& path : paths) all.append(TRY(read_profile_or_log(path)));
  if (!all.is_live) all.title = join_shell_words(paths);
  return all;
}

bool takes_standard_output(const ProfileCommand& command) {
  return has_word({command.json_path, command.trace_path, command.html_path}, "-");
}

int report(const Profile& profile, const ProfileCommand& command) {
  write_all(takes_standard_output(command) ? STDERR_FILENO : STDOUT_FILENO,
            terminal_summary(profile, command.summary), "");
  return exit_status_of(write_output(command.json_path, [&] { return profile_to_json(profile); })) |
         exit_status_of(
             write_output(command.trace_path, [&] { return to_perfetto(profile.timeline); })) |
         exit_status_of(write_output(command.html_path, [&] {
           return to_page({profile.title, headline(profile), remarks(profile), profile.timeline,
                           Views(profile.timeline).all()});
         }));
}

Result<ProfiledCompile> run_compile(CompileRequest request, Settings settings,
                                    const ProfileOptions& options) {
  settings.acceleration.to_terminal = isatty(STDERR_FILENO) != 0;
  request.environment.set(gather::inside_variable, "1");
  ProfiledCompile result =
      TRY(profile_compile(request, settings, options, cancel_on_signals(), run_real_compiler));
  print(result.messages);
  if (result.exit.succeeded() && received_signal() != 0) result.exit.signal = received_signal();
  return result;
}

Result<ProfiledCompile> run_build(const ProfileCommand& command, const Environment& environment) {
  const Gathering gathering = TRY(Gathering::begin(environment));
  cancel_on_signals();
  const Nanoseconds began = monotonic_time();
  const Exit exit =
      TRY(run_in_foreground({command.command, gathering.with_hooks(environment, command.options)}));
  return ProfiledCompile{gather_parts(gathering.folder(), began, monotonic_time()), {}, exit};
}

Result<ProfiledCompile> run_command_profiled(const ProfileCommand& command) {
  const Environment environment = Environment::current();
  if (!base_name(command.command.front()).starts_with("nvcc"))
    return run_build(command, environment);
  return run_compile({TRY(find_nvcc(command.command.front(), environment)),
                      {command.command.begin() + 1, command.command.end()},
                      environment},
                     read_settings(environment), command.options);
}

// The most seconds that the total may grow by.
std::optional<double> allowance(std::string_view limit, double before) {
  const auto number = parse_number<double>(trim(limit.substr(0, limit.find_first_of("%s"))));
  if (!number || !(*number >= 0) || limit.find_first_of("%s") + 1 != limit.size())
    return std::nullopt;
  return limit.ends_with('%') ? before * *number / 100 : *number;
}

int judge_growth(const std::string& limit, double before, double after) {
  if (limit.empty() || after - before <= *allowance(limit, before) + 1e-9) return 0;
  return refuse(fmt::format("the total grew by more than {}", limit), 1);
}

int diff_traces(const DiffCommand& command, const Json& before, const Json& after) {
  const auto difference = compare_traces(before, after);
  if (!difference) return refuse(difference.error().message);
  write_all(command.json_path == "-" ? STDERR_FILENO : STDOUT_FILENO,
            trace_difference_text(*difference, command.summary.top > 0 ? command.summary.top : 20),
            "");
  const auto written = write_output(command.json_path, [&] { return to_text(*difference) + "\n"; });
  if (!written) return refuse(written.error().message);
  // A kernel that recorded nothing would look like a gain.
  if (!command.limit.empty() && difference->at("after_ns") == 0)
    return refuse(command.after + " is empty", 1);
  return judge_growth(command.limit, difference->at("before_ns").get<double>() / 1e9,
                      difference->at("after_ns").get<double>() / 1e9);
}

// A kernel trace's summary, or else a profile.
struct DiffSide {
  std::optional<Json> trace;
  Profile profile{};
};

Result<DiffSide> read_side(const std::string& path) {
  std::string text = TRY(read_saved_file(path));
  if (auto summary = TRY(trace_summary_in(text, path))) return DiffSide{std::move(summary)};
  return DiffSide{std::nullopt, TRY(profile_in(std::move(text), path))};
}

}  // namespace

Error in_input(const std::string& path, const Error& error) {
  return {fmt::format("{}: {}", path == "-" ? "standard input" : path, error.message)};
}

Result<std::string> read_saved_file(const std::string& path) {
  const Descriptor file =
      path == "-" ? Descriptor(dup(STDIN_FILENO)) : TRY(open_file(path, O_RDONLY));
  return decode_log(TRY(read_whole(file, path, largest_log))).map_error([&](const Error& error) {
    return in_input(path, error);
  });
}

Result<Profile> read_profile_or_log(const std::string& path) {
  return profile_in(TRY(read_saved_file(path)), path);
}

int run_profile(ProfileCommand command) {
  if (command.command.empty() == command.logs.empty()) {
    return refuse(
        "profile needs either a command or logs, as in `cukiln profile -- nvcc -c k.cu` or `cukiln "
        "profile --from FILE`");
  }
  if (const auto usable =
          check_outputs({command.json_path, command.trace_path, command.html_path}, command.logs);
      !usable)
    return refuse(usable.error().message);
  fit_to_terminal(command.summary);
  if (!command.logs.empty()) {
    const auto profile = read_logs(command.logs);
    return profile ? report(*profile, command) : refuse(profile.error().message);
  }
  // What the command prints must not get into a profile on standard output.
  const Descriptor saved(takes_standard_output(command) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 100)
                                                        : -1);
  if (saved) dup2(STDERR_FILENO, STDOUT_FILENO);
  auto result = run_command_profiled(command);
  if (saved) dup2(saved.get(), STDOUT_FILENO);
  if (!result) return refuse(result.error().message, not_found_status);
  const Exit exit = result->exit;
  result->profile.title = join_shell_words(command.command);
  result->profile.exit_status = exit.shell_status();
  const int status = report(result->profile, command);
  return exit.succeeded() ? status : end_as(exit);
}

int profile_as_part(CompileRequest request, const Settings& settings) {
  const std::string folder = request.environment.get(gather::parts_variable);
  const auto options = ProfileOptions::decode(request.environment.get(gather::options_variable));
  auto result = run_compile(std::move(request), settings, options);
  if (!result) return refuse(result.error().message, not_found_status);
  // The profile may be over, and the build's daemons live on.
  if (path_exists(folder)) exit_status_of(leave_part(folder, std::move(result->profile), options));
  return end_as(result->exit);
}

int print_gathered(const Words& arguments) {
  const auto time = [&](std::size_t index) {
    return parse_number<Nanoseconds>(arguments.at(index)).value_or(0);
  };
  Profile profile = gather_parts(arguments.at(0), time(1), time(2));
  profile.title = "cukiln.profile()";
  say(profile_to_json(profile));
  return 0;
}

int run_diff(DiffCommand command) {
  if (!command.limit.empty() && !allowance(command.limit, 1))
    return refuse(fmt::format(
        "--fail-over takes a share or seconds, such as 10% or 1.5s, and not {}", command.limit));
  fit_to_terminal(command.summary);
  const auto before = read_side(command.before);
  if (!before) return refuse(before.error().message);
  const auto after = read_side(command.after);
  if (!after) return refuse(after.error().message);
  if (before->trace && after->trace) return diff_traces(command, *before->trace, *after->trace);
  if (before->trace || after->trace)
    return refuse(
        "a kernel trace cannot be compared with a compile's profile; give two of one kind");
  const Difference difference = compare_profiles(before->profile, after->profile);
  write_all(command.json_path == "-" ? STDERR_FILENO : STDOUT_FILENO,
            difference_to_text(difference, command.summary), "");
  const auto written =
      write_output(command.json_path, [&] { return difference_to_json(difference); });
  if (!written) return refuse(written.error().message);
  if (command.limit.empty()) return 0;
  // A compile that failed early would look like a gain.
  if (after->profile.exit_status != 0)
    return refuse(fmt::format("{} is of a command that failed", command.after), 1);
  if (has_word(after->profile.notes, cut_short_note))
    return refuse(command.after + " is cut short", 1);
  return judge_growth(command.limit, difference.before, difference.after);
}

}  // namespace cukiln
