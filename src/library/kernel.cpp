#include "cukiln/kernel.hpp"

#include "library/boundary.hpp"
#include "library/driver.hpp"

namespace cukiln {
namespace {

// From cuda.h.
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int most_dynamic_shared_bytes = 8;

Result<std::string> target_of(const Driver& driver, int device) {
  int major = 0;
  int minor = 0;
  TRY(driver.call("cuDeviceGetAttribute", &major, capability_major, device));
  TRY(driver.call("cuDeviceGetAttribute", &minor, capability_minor, device));
  return fmt::format("sm_{}{}", major, minor);
}

Result<std::vector<std::size_t>> parameter_sizes(const Driver& driver, void* kernel) {
  constexpr int past_the_last = 1;  // CUDA_ERROR_INVALID_VALUE
  std::vector<std::size_t> sizes;
  for (;;) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const int status = Driver::status_of(driver.find("cuKernelGetParamInfo"), kernel, sizes.size(),
                                         &offset, &size);
    if (status == past_the_last) return sizes;
    TRY(driver.check(status, "cuKernelGetParamInfo"));
    sizes.push_back(size);
  }
}

}  // namespace

struct Kernel::Loaded {
  Artifacts artifacts;  // The driver may read the cubin later.
  const Driver* driver = nullptr;
  void* kernel = nullptr;
  std::vector<std::size_t> sizes{};
  mutable std::mutex mutex{};
  mutable std::map<int, unsigned> shared_bytes_allowed{};  // By device.

  Result<> allow_shared(unsigned bytes, int device) const {
    const std::lock_guard lock(mutex);
    unsigned& allowed = shared_bytes_allowed[device];
    if (bytes <= allowed) return {};
    TRY(driver->call("cuKernelSetAttribute", most_dynamic_shared_bytes, static_cast<int>(bytes),
                     kernel, device));
    allowed = bytes;
    return {};
  }
};

Expected<Kernel> Kernel::load(KernelCompiler compiler) {
  return guarded([&]() -> Result<Kernel> {
    const Driver* driver = TRY(Driver::open());
    if (compiler.target().empty())
      compiler = compiler.target(TRY(target_of(*driver, TRY(driver->current_device()))));
    const Artifacts artifacts = TRY(as_result(compiler.compile()));
    const std::string_view cubin = TRY(as_result(artifacts.cubin()));

    // A launch may be in flight at any time, so nothing is unloaded. Each cubin's address stays its
    // own.
    static std::mutex mutex;
    static auto& all = *new std::map<const void*, std::shared_ptr<const Loaded>>;
    const std::lock_guard lock(mutex);
    if (const auto found = all.find(cubin.data()); found != all.end()) return Kernel(found->second);
    const std::string name(TRY(as_result(artifacts.lowered_name())));
    const std::shared_ptr<Loaded> loaded(
        new Loaded{artifacts, driver});  // NOLINT(modernize-make-shared): an aggregate
    void* library = nullptr;
    void* const none = nullptr;
    TRY(driver->current_device());
    TRY(driver->call("cuLibraryLoadData", &library, cubin.data(), none, none, 0U, none, none, 0U));
    TRY(driver->call("cuLibraryGetKernel", &loaded->kernel, library, name.c_str()));
    loaded->sizes = TRY(parameter_sizes(*driver, loaded->kernel));
    return Kernel(all[cubin.data()] = loaded);
  });
}

Expected<Done> Kernel::launch_with(const LaunchShape& shape, const void* const* values,
                                   const std::size_t* sizes, std::size_t count) const {
  return guarded([&]() -> Result<Done> {
    const auto& [grid, block, shared_bytes, stream] = shape;
    const std::vector<std::size_t>& wanted = loaded_->sizes;
    if (count != wanted.size())
      return fail("the kernel takes {} arguments, and was given {}", wanted.size(), count);
    for (std::size_t i = 0; i < count; ++i) {
      if (sizes[i] != wanted[i])
        return fail(
            "argument {} has {} bytes, and the kernel takes {}; give it the parameter's type",
            i + 1, sizes[i], wanted[i]);
    }
    if (loaded_->artifacts.is_tile() && (block.x != 1 || block.y != 1 || block.z != 1))
      return fail("a tile kernel chooses its own threads; leave the block at 1");
    const Driver& driver = *loaded_->driver;
    const int device = TRY(driver.current_device());
    if (shared_bytes > 0) TRY(loaded_->allow_shared(shared_bytes, device));
    static void* const launch = driver.find("cuLaunchKernel");
    TRY(driver.check(
        Driver::status_of(launch, loaded_->kernel, grid.x, grid.y, grid.z, block.x, block.y,
                          block.z, shared_bytes, stream, values, static_cast<void*>(nullptr)),
        "cuLaunchKernel"));
    return Done{};
  });
}

void* Kernel::handle() const { return loaded_->kernel; }

}  // namespace cukiln
