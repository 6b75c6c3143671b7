// The driver's functions that the injected library stands in for. A program finds them by linking,
// through dlsym, or through cuGetProcAddress, as the runtime does.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "inject/tracer.hpp"

#define HOOK extern "C" __attribute__((visibility("default")))

using cukiln::inject::call;
using cukiln::inject::Handle;
using cukiln::inject::KernelNode;
using cukiln::inject::LaunchConfig;
using cukiln::inject::Status;
using cukiln::inject::Tracer;

namespace cukiln::inject {
namespace {

// What a `_ptsz` function means by the null stream.
Handle per_thread(Handle stream) {
  return stream != nullptr ? stream : reinterpret_cast<Handle>(2);  // NOLINT(*-no-int-to-ptr)
}

bool needs_images() {
  const Session* session = Session::current();
  return session != nullptr && session->mode != Mode::list;
}

Status loaded(Status status, const Handle* owner, const void* image) {
  if (status == 0 && needs_images()) Images::all().add(*owner, std::make_shared<Image>(image));
  return status;
}

Status loaded_file(Status status, const Handle* owner, const char* path) {
  if (status == 0 && needs_images())
    Images::all().add(*owner, std::make_shared<Image>(read_file(path)));
  return status;
}

Status unload(const char* name, Handle owner) {
  Tracer::forget(owner);
  Images::all().remove(owner);
  return call(name, owner);
}

template <class Context>
Status end_context(const char* name, Context context) {
  Tracer::finish();
  return call(name, context);
}

// Only the last release ends a device's primary context.
std::array<std::atomic<int>, 256> retains{};

Status release_context(const char* name, int device) {
  return --retains[static_cast<std::uint8_t>(device)] > 0 ? call(name, device)
                                                          : end_context(name, device);
}

void* hook_exported_as(const char* name);
void replace_entry_point(const char* name, void** function, int version, std::uint64_t flags);

}  // namespace
}  // namespace cukiln::inject

namespace inject = cukiln::inject;

// NOLINTBEGIN(readability-identifier-naming)
HOOK Status cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned x, unsigned y, unsigned z, unsigned shared_bytes, Handle stream,
                           void** parameters, void** extra) {
  return Tracer::launch({function,
                         {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes},
                         stream,
                         parameters,
                         extra,
                         [&](Handle chosen, void** listed, void** packed) {
                           return call("cuLaunchKernel", chosen, grid_x, grid_y, grid_z, x, y, z,
                                       shared_bytes, stream, listed, packed);
                         }});
}

HOOK Status cuLaunchKernel_ptsz(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                unsigned x, unsigned y, unsigned z, unsigned shared_bytes,
                                Handle stream, void** parameters, void** extra) {
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, x, y, z, shared_bytes,
                        inject::per_thread(stream), parameters, extra);
}

HOOK Status cuLaunchCooperativeKernel(Handle function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                      unsigned shared_bytes, Handle stream, void** parameters) {
  return Tracer::launch({function,
                         {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes},
                         stream,
                         parameters,
                         nullptr,
                         [&](Handle chosen, void** listed, void**) {
                           return call("cuLaunchCooperativeKernel", chosen, grid_x, grid_y, grid_z,
                                       x, y, z, shared_bytes, stream, listed);
                         }});
}

HOOK Status cuLaunchCooperativeKernel_ptsz(Handle function, unsigned grid_x, unsigned grid_y,
                                           unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                           unsigned shared_bytes, Handle stream,
                                           void** parameters) {
  return cuLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, x, y, z, shared_bytes,
                                   inject::per_thread(stream), parameters);
}

HOOK Status cuLaunchKernelEx(const LaunchConfig* config, Handle function, void** parameters,
                             void** extra) {
  const auto start = [&](Handle chosen, void** listed, void** packed) {
    return call("cuLaunchKernelEx", config, chosen, listed, packed);
  };
  if (config == nullptr) return start(function, parameters, extra);
  return Tracer::launch({function,
                         {config->grid, config->block, config->shared_bytes},
                         config->stream,
                         parameters,
                         extra,
                         start});
}

HOOK Status cuLaunchKernelEx_ptsz(const LaunchConfig* config, Handle function, void** parameters,
                                  void** extra) {
  if (config == nullptr) return cuLaunchKernelEx(config, function, parameters, extra);
  LaunchConfig own = *config;
  own.stream = inject::per_thread(own.stream);
  return cuLaunchKernelEx(&own, function, parameters, extra);
}

HOOK Status cuGraphAddKernelNode_v2(Handle* made, Handle graph, const Handle* before,
                                    std::size_t count, const KernelNode* given) {
  if (given == nullptr) return call("cuGraphAddKernelNode_v2", made, graph, before, count, given);
  const KernelNode& node = *given;
  auto* const function = node.function != nullptr ? node.function : node.kernel;
  const auto add = [&](Handle chosen, void** listed, void** packed) {
    const KernelNode copy{chosen, node.grid, node.block, node.shared_bytes,
                          listed, packed,    nullptr,    nullptr};
    return call("cuGraphAddKernelNode_v2", made, graph, before, count,
                chosen == function ? &node : &copy);
  };
  return Tracer::launch({function,
                         {node.grid, node.block, node.shared_bytes},
                         nullptr,
                         node.parameters,
                         node.extra,
                         add,
                         true});
}

// Programs find their nodes by the function, and their own parameters would not fit the copy.
HOOK Status cuGraphKernelNodeGetParams_v2(Handle made, KernelNode* node) {
  const Status status = call("cuGraphKernelNodeGetParams_v2", made, node);
  return status == 0 ? Tracer::show_original(*node) : status;
}

HOOK Status cuModuleLoad(Handle* module, const char* path) {
  return inject::loaded_file(call("cuModuleLoad", module, path), module, path);
}

HOOK Status cuModuleLoadData(Handle* module, const void* image) {
  return inject::loaded(call("cuModuleLoadData", module, image), module, image);
}

HOOK Status cuModuleLoadDataEx(Handle* module, const void* image, unsigned count, void* options,
                               void* values) {
  return inject::loaded(call("cuModuleLoadDataEx", module, image, count, options, values), module,
                        image);
}

HOOK Status cuModuleLoadFatBinary(Handle* module, const void* image) {
  return inject::loaded(call("cuModuleLoadFatBinary", module, image), module, image);
}

HOOK Status cuLibraryLoadData(Handle* library, const void* image, void* jit_options,
                              void* jit_values, unsigned jit_count, void* options, void* values,
                              unsigned count) {
  return inject::loaded(call("cuLibraryLoadData", library, image, jit_options, jit_values,
                             jit_count, options, values, count),
                        library, image);
}

HOOK Status cuLibraryLoadFromFile(Handle* library, const char* path, void* jit_options,
                                  void* jit_values, unsigned jit_count, void* options, void* values,
                                  unsigned count) {
  return inject::loaded_file(call("cuLibraryLoadFromFile", library, path, jit_options, jit_values,
                                  jit_count, options, values, count),
                             library, path);
}

HOOK Status cuLibraryGetModule(Handle* module, Handle library) {
  const Status status = call("cuLibraryGetModule", module, library);
  if (status == 0) inject::Images::all().add_module(*module, library);
  return status;
}

HOOK Status cuKernelGetFunction(Handle* function, Handle kernel) {
  const Status status = call("cuKernelGetFunction", function, kernel);
  Handle module = nullptr;
  Handle library = nullptr;
  if (status == 0 && call("cuFuncGetModule", &module, *function) == 0 &&
      call("cuKernelGetLibrary", &library, kernel) == 0)
    inject::Images::all().add_module(module, library);
  return status;
}

HOOK Status cuModuleUnload(Handle module) { return inject::unload("cuModuleUnload", module); }
HOOK Status cuLibraryUnload(Handle library) { return inject::unload("cuLibraryUnload", library); }

HOOK Status cuCtxDestroy_v2(Handle context) {
  return inject::end_context("cuCtxDestroy_v2", context);
}
HOOK Status cuDevicePrimaryCtxRetain(Handle* context, int device) {
  const Status status = call("cuDevicePrimaryCtxRetain", context, device);
  if (status == 0) ++inject::retains[static_cast<std::uint8_t>(device)];
  return status;
}
HOOK Status cuDevicePrimaryCtxRelease(int device) {
  return inject::release_context("cuDevicePrimaryCtxRelease", device);
}
HOOK Status cuDevicePrimaryCtxRelease_v2(int device) {
  return inject::release_context("cuDevicePrimaryCtxRelease_v2", device);
}
HOOK Status cuDevicePrimaryCtxReset(int device) {
  return inject::end_context("cuDevicePrimaryCtxReset", device);
}
HOOK Status cuDevicePrimaryCtxReset_v2(int device) {
  return inject::end_context("cuDevicePrimaryCtxReset_v2", device);
}

HOOK Status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Status status = call("cuGetProcAddress", name, function, version, flags);
  if (status == 0) inject::replace_entry_point(name, function, version, flags);
  return status;
}

HOOK Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                                void* outcome) {
  const Status status = call("cuGetProcAddress_v2", name, function, version, flags, outcome);
  if (status == 0) inject::replace_entry_point(name, function, version, flags);
  return status;
}
// NOLINTEND(readability-identifier-naming)

HOOK void* dlsym(void* handle, const char* name) noexcept {
  if (void* hook = handle != RTLD_NEXT ? inject::hook_exported_as(name) : nullptr;
      hook != nullptr && handle != RTLD_DEFAULT) {
    void* real = inject::driver_symbol(name);
    void* found = inject::real_dlsym()(handle, name);
    return found != nullptr && found == real ? hook : found;
  }
  // This must be a jump, since RTLD_NEXT and RTLD_DEFAULT go by the caller's address.
  return inject::real_dlsym()(handle, name);
}

// Python's multiprocessing ends its workers so.
HOOK void _exit(int status) {  // NOLINT(bugprone-reserved-identifier)
  Tracer::finish();
  for (;;) syscall(SYS_exit_group, status);
}

namespace cukiln::inject {
namespace {

struct Hook {
  const char* name;
  void* function;
  int since;  // The version from which cuGetProcAddress gives a `_v2` function for the plain name.
};

#define HOOKED(name, since) \
  Hook { #name, reinterpret_cast < void*>(&(name)), since }

const Hook* find_hook(std::string_view name) {
  if (!name.starts_with("cu")) return nullptr;
  static const std::array hooks{HOOKED(cuLaunchKernel, 0),
                                HOOKED(cuLaunchKernel_ptsz, 0),
                                HOOKED(cuLaunchCooperativeKernel, 0),
                                HOOKED(cuLaunchCooperativeKernel_ptsz, 0),
                                HOOKED(cuLaunchKernelEx, 0),
                                HOOKED(cuLaunchKernelEx_ptsz, 0),
                                HOOKED(cuGraphAddKernelNode_v2, 12000),
                                HOOKED(cuGraphKernelNodeGetParams_v2, 12000),
                                HOOKED(cuModuleLoad, 0),
                                HOOKED(cuModuleLoadData, 0),
                                HOOKED(cuModuleLoadDataEx, 0),
                                HOOKED(cuModuleLoadFatBinary, 0),
                                HOOKED(cuLibraryLoadData, 0),
                                HOOKED(cuLibraryLoadFromFile, 0),
                                HOOKED(cuLibraryGetModule, 0),
                                HOOKED(cuKernelGetFunction, 0),
                                HOOKED(cuModuleUnload, 0),
                                HOOKED(cuLibraryUnload, 0),
                                HOOKED(cuCtxDestroy_v2, 4000),
                                HOOKED(cuDevicePrimaryCtxRetain, 0),
                                HOOKED(cuDevicePrimaryCtxRelease, 0),
                                HOOKED(cuDevicePrimaryCtxRelease_v2, 11000),
                                HOOKED(cuDevicePrimaryCtxReset, 0),
                                HOOKED(cuDevicePrimaryCtxReset_v2, 11000),
                                HOOKED(cuGetProcAddress, 0),
                                HOOKED(cuGetProcAddress_v2, 12000)};
  const auto* hook =
      std::find_if(hooks.begin(), hooks.end(), [&](const Hook& one) { return one.name == name; });
  return hook != hooks.end() ? hook : nullptr;
}

void* hook_exported_as(const char* name) {
  const Hook* hook = find_hook(name);
  return hook != nullptr ? hook->function : nullptr;
}

void replace_entry_point(const char* name, void** function, int version, std::uint64_t flags) {
  constexpr std::uint64_t per_thread_streams = 2;
  if (*function == nullptr) return;
  const Hook* hook =
      (flags & per_thread_streams) != 0 ? find_hook(name + std::string("_ptsz")) : nullptr;
  if (hook == nullptr) hook = find_hook(name + std::string("_v2"));
  if (hook == nullptr || version < hook->since) hook = find_hook(name);
  if (hook != nullptr) *function = hook->function;
}

}  // namespace
}  // namespace cukiln::inject
