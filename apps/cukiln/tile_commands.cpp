#include "tile_commands.hpp"

#include "base/stopwatch.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "real_compiler.hpp"
#include "report/prose.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "tile/tileiras.hpp"
#include "toolchain/locate.hpp"
#include "tools/kernel/build.hpp"
#include "tools/result_key.hpp"
#include "tools/tileiras.hpp"

namespace cukiln {
namespace {

Result<std::string> read_input(const std::string& path) {
  return read_file(path == "-" ? "/dev/stdin" : path);
}

Result<KernelRequest> request_for(const std::string& file, const std::string& target,
                                  const TileCommand& command) {
  KernelRequest request = KernelRequest::of(TRY(read_input(file)), true, "");
  request.target = target;
  request.opt_level = command.opt_level;
  if (command.with_lines) request.options = {"--lineinfo"};
  TRY(request.check());
  TRY(in_input(file, read_tile_version(*request.source)));
  return request;
}

Result<std::string> cubin_for(const std::string& file, const KernelRequest& request,
                              const Settings& settings) {
  const auto build = TRY(KernelBuild::start(request, {Environment::current(), settings}));
  const std::string cubin(TRY(in_input(file, build->cubin())));
  print({"", build->log()});
  return cubin;
}

}  // namespace

int print_tile(const TileCommand& command) {
  const auto print_one = [&](const std::string& file) -> Result<> {
    say(TRY(in_input(
        file, tile_text(TRY(read_input(file)), Environment::current(), command.with_lines))));
    return {};
  };
  int status = 0;
  for (const std::string& file : command.files) status |= exit_status_of(print_one(file));
  return status;
}

int compile_tile(const TileCommand& command, const Settings& settings) {
  return exit_status_of([&]() -> Result<> {
    const std::string& file = command.files.front();
    TRY(check_outputs({command.output}, {file}));
    std::string cubin =
        TRY(cubin_for(file, TRY(request_for(file, command.targets.front(), command)), settings));
    return write_output(command.output, [&] { return std::move(cubin); });
  }());
}

int warm_cutile_cache(const TileCommand& command, const Settings& settings) {
  const Environment environment = Environment::current();
  const std::string cache =
      command.cache.empty() ? default_cutile_cache(environment) : command.cache;
  const auto warm = [&](const std::string& file, const std::string& target) -> Result<> {
    if (cache.empty()) return fail("there is no home folder; give --cache");
    const KernelRequest request = TRY(request_for(file, target, command));
    const std::string fingerprint = fingerprint_of(TRY(find_tileiras(environment)), environment);
    const CutileRequest theirs{*request.source, TRY(read_tile_version(*request.source)), target,
                               static_cast<std::uint8_t>(request.opt_level), fingerprint};
    say(TRY(write_cutile_entry(cache, theirs, TRY(cubin_for(file, request, settings)))) + "\n");
    return {};
  };
  int status = 0;
  for (const std::string& file : command.files) {
    for (const std::string& target : command.targets) status |= exit_status_of(warm(file, target));
  }
  return status;
}

int print_tile_key(const TileCommand& command, const Settings& settings) {
  return exit_status_of([&]() -> Result<> {
    const KernelRequest request =
        TRY(request_for(command.files.front(), command.targets.front(), command));
    say(TRY(back_end_key(request, *request.source, {Environment::current(), settings})) + "\n");
    return {};
  }());
}

int print_result_key(const Words& command, const Settings& settings) {
  return exit_status_of([&]() -> Result<> {
    say(TRY(result_key(TRY(request_to_nvcc(command, Environment::current())), settings,
                       Cancellation())) +
        "\n");
    return {};
  }());
}

int export_kernels(const std::string& path, const Words& keys, const Settings& settings) {
  return exit_status_of([&]() -> Result<> {
    const Bundle bundle = TRY(Bundle::collect(settings.store(), keys));
    for (const std::string& reason : bundle.left_out) complain("left out: " + reason);
    std::string bytes = TRY(bundle.encode());
    TRY(write_output(path, [&] { return std::move(bytes); }));
    if (path != "-") say(fmt::format("Exported {}.\n", counted(bundle.kernels.size(), "kernel")));
    return {};
  }());
}

int import_kernels(const std::string& path, const Settings& settings) {
  return exit_status_of([&]() -> Result<> {
    TRY(check_store_is_named(settings.store_folder));
    const Bundle bundle = TRY(in_input(path, Bundle::decode(TRY(read_input(path)))));
    TRY(bundle.import_into(settings.store()));
    say(fmt::format("Imported {}.\n", counted(bundle.kernels.size(), "kernel")));
    if (const std::size_t retired = bundle.count_retired(); retired > 0)
      complain(
          fmt::format("another release of cukiln compiled {} of them, which will be compiled "
                      "again; export them with this release",
                      retired));
    return {};
  }());
}

}  // namespace cukiln
