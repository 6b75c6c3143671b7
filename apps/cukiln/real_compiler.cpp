#include "real_compiler.hpp"

#include "hook/gather/protocol.hpp"
#include "profile/gathering.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {

Result<Request> request_to_nvcc(const Words& command, const Environment& environment) {
  return Request{TRY(find_nvcc(command.front(), environment)),
                 {command.begin() + 1, command.end()},
                 environment};
}

Result<Exit> run_real_compiler(const Request& request) {
  constexpr int deepest_nesting = 8;
  Command command{{request.program}, request.environment};
  command.arguments.insert(command.arguments.end(), request.arguments.begin(),
                           request.arguments.end());
  const int depth = parse_number<int>(request.environment.get(nesting_variable)).value_or(0);
  if (depth >= deepest_nesting) {
    return fail(
        "{} calls cukiln again, without end; set CUKILN_NVCC to the real nvcc, or CUKILN_TILEIRAS "
        "to the real tileiras",
        request.program);
  }
  command.environment.set(nesting_variable, std::to_string(depth + 1));
  return run_in_foreground(command);
}

Result<Exit> run_wrapper(const Request& request) {
  // A script that calls cukiln itself, which finds the script again.
  if (request.environment.find(gather::wrapper_variable)) {
    Request plain = request;
    plain.environment.unset(gather::wrapper_variable);
    return run_real_compiler(plain);
  }
  const Descriptor library = TRY(make_memory_file(gather_library_image()));
  Command command{request.arguments, request.environment};
  command.arguments.insert(command.arguments.begin(), request.program);
  command.environment.put_first("LD_PRELOAD", library.shared_path());
  command.environment.set(gather::wrapper_variable, own_program());
  return run_in_foreground(command);
}

Events events_at_terminal(const Request& request) {
  return {print, [&](const Error& cause) {
            return cause.reason == because::wrapper ? run_wrapper(request)
                                                    : run_real_compiler(request);
          }};
}

int end_compile(const Report& report) {
  if (!report.exit) return refuse(report.exit.error().message, not_found_status);
  if (received_signal() != 0 && report.exit->succeeded()) return end_by_signal(received_signal());
  return end_as(*report.exit);
}

}  // namespace cukiln
