#include "api/routing.hpp"

#include "api/stand_in.hpp"
#include "base/embed.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {

EMBED_FILE(hooks_start_up, CUKILN_SOURCE_FOLDER "/python/cukiln/_hooks/sitecustomize.py")
EMBED_FILE(hooks_of_frameworks, CUKILN_SOURCE_FOLDER "/python/cukiln/_hooks/frameworks.py")

namespace {

constexpr const char* find_nvcc_wheel = R"(
import glob, importlib.util
package = importlib.util.find_spec("nvidia")
for folder in package.submodule_search_locations if package else ():
    for path in sorted(glob.glob(glob.escape(folder) + "/*/bin/nvcc"), reverse=True):
        print(path)
)";

// In the order of the frameworks' own search, so that the same toolkit does the work.
Result<std::string> nvcc_for(const Words& command, const Environment& environment) {
  if (!environment.get("CUKILN_NVCC").empty()) return find_nvcc("nvcc", environment);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string nvcc = environment.get(variable) + "/bin/nvcc";
    if (!environment.get(variable).empty() && is_executable_file(nvcc) && !is_cukiln(nvcc))
      return nvcc;
  }
  if (environment.find_program("nvcc").empty() &&
      base_name(command.front()).starts_with("python")) {
    const auto asked =
        run_captured({{command.front(), "-c", find_nvcc_wheel}, environment}, Cancellation());
    if (asked && !asked->messages.out.empty()) return split(asked->messages.out, '\n').front();
  }
  return find_nvcc("nvcc", environment);
}

Result<> route_nvcc(const std::string& nvcc, const Settings& settings, Environment& routed) {
  const std::string stand_in = TRY(make_stand_in(nvcc, routed, settings));
  const std::string root = folder_of(folder_of(stand_in));
  if (routed.get("CUDA_HOME").empty() && routed.get("CUDA_PATH").empty())
    routed.set("CUKILN_ADDED_CUDA_HOME", root);
  routed.set("CUKILN_NVCC", behind_stand_in(stand_in));
  routed.set("CUDA_HOME", root);
  if (routed.find("CUDA_PATH")) routed.set("CUDA_PATH", root);
  routed.put_first("PATH", root + "/launcher");
  // DeepGEMM reads CUDA_HOME when it is imported, but this only at its first kernel.
  if (routed.get("DG_JIT_NVCC_COMPILER").empty()) routed.set("DG_JIT_NVCC_COMPILER", stand_in);
  return {};
}

// For what a framework finds in a way that no variable reaches.
Result<std::string> write_python_hooks(const Environment& environment, const Settings& settings) {
  const Digest key = KeyBuilder("hooks").add(hooks_start_up()).add(hooks_of_frameworks()).key();
  const std::string folder = fmt::format(
      "{}/python-{}", TRY(stand_ins_folder(environment, settings)), key.hex().substr(0, 16));
  TRY(make_folders(folder));
  TRY(ensure_file(folder + "/_cukiln_frameworks.py", hooks_of_frameworks()));
  TRY(ensure_file(folder + "/sitecustomize.py", hooks_start_up()));
  return folder;
}

}  // namespace

Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings) {
  Environment routed = environment;
  // Triton and cuTile bring their own compilers, so a machine with no nvcc is no error.
  const auto nvcc = nvcc_for(command, environment);
  if (nvcc || !environment.get("CUKILN_NVCC").empty())
    TRY(route_nvcc(TRY(Result<std::string>(nvcc)), settings, routed));
  // A value of several words, such as "ccache nvcc", names no program, and stays.
  for (const char* variable : {"PYTORCH_NVCC", "FLASHINFER_NVCC", "DG_JIT_NVCC_COMPILER", "NVCC"}) {
    if (environment.get(variable).empty()) continue;
    if (const auto stand_in = make_stand_in(environment.get(variable), environment, settings))
      routed.set(variable, *stand_in);
  }
  routed.put_first("PYTHONPATH", TRY(write_python_hooks(environment, settings)));
  routed.set("CUKILN_PROGRAM", own_program());
  return routed;
}

}  // namespace cukiln
