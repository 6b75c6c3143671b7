#include "launcher.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include "base/detached.hpp"
#include "base/stopwatch.hpp"
#include "debug/command.hpp"
#include "debug_commands.hpp"
#include "hook/gather/protocol.hpp"
#include "profile_commands.hpp"
#include "real_compiler.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

constexpr int eviction_niceness = 10;

// Page faults are half of a cache hit's time. This keeps freed memory for reuse, and makes the heap
// of huge pages where the kernel offers them.
void prepare_heap() {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 8 * huge_page);
  mallopt(M_TRIM_THRESHOLD, 32 * huge_page);
  mallopt(M_TOP_PAD, 16 * huge_page);
  char* const end = static_cast<char*>(sbrk(0));
  const std::size_t to_boundary = huge_page - reinterpret_cast<std::uintptr_t>(end) % huge_page;
  // Never freed: it moves later allocations past the boundary.
  [[maybe_unused]] static void* volatile const filler =
      std::malloc(to_boundary + mallinfo2().keepcost);
  madvise(end + to_boundary, 15 * huge_page, MADV_HUGEPAGE);
}

}  // namespace

int evict_in_background(const std::string& folder, const std::string& size_limit) {
  const auto limit = parse_number<std::uint64_t>(size_limit);
  if (!limit) return exit_status_of(fail("{} needs a store and a number of bytes", evict_command));
  close_inherited_descriptors();
  setpriority(PRIO_PROCESS, 0, eviction_niceness);
  Store(folder, *limit).evict();
  return 0;
}

int launch(const std::string& compiler, Words arguments) {
  prepare_heap();
  const Settings settings = read_settings(Environment::current());
  for (const std::string& complaint : settings.complaints) complain(complaint);
  return launch(compiler, std::move(arguments), settings, false);
}

int launch(const std::string& compiler, Words arguments, Settings settings, bool is_debug_build) {
  const Stopwatch stopwatch;
  Environment environment = Environment::current();
  settings.acceleration.to_terminal = isatty(STDERR_FILENO) != 0;
  const auto nvcc = find_nvcc(compiler, environment);
  if (!nvcc) {
    complain(nvcc.error().message);
    return not_found_status;
  }

  CompileRequest request{*nvcc, std::move(arguments), std::move(environment)};
  if (is_debug_build || (settings.debug_builds && !settings.disabled)) {
    const auto read = NvccArguments::read(request.arguments, request.environment);
    if (is_debug_build)
      request.arguments = with_debug_flags(request.arguments, read.value_or(NvccArguments{}));
    request.is_debug_build = is_debug_build || (read && read->has("device-debug"));
  }
  if (request.is_debug_build) return build_for_debugging(std::move(request), settings);
  if (request.environment.find(gather::parts_variable) &&
      !request.environment.find(gather::inside_variable))
    return profile_as_part(request, settings);
  Cancellation& cancellation = cancel_on_signals();
  const CompileReport report = contains(base_name(*nvcc), "nvcc")
                                   ? compile(request, settings, cancellation)
                                   : CompileReport{.reason = *nvcc + " is not nvcc"};
  return finish_compile(request, settings, report, stopwatch);
}

}  // namespace cukiln
