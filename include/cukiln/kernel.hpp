// Loads and launches what KernelCompiler describes. The CUDA driver is opened at run time.
#pragma once

#include <array>

#include "cukiln/kernel_compiler.hpp"

namespace cukiln {

struct Extent3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct LaunchShape {
  Extent3 grid{};
  Extent3 block{};  // A tile kernel keeps the default.
  unsigned shared_bytes = 0;
  void* stream = nullptr;  // A CUstream or cudaStream_t.
};

class CUKILN_EXPORT Kernel {
 public:
  // From memory, else the store, else the compiler. With no target, it takes the current device's.
  static Expected<Kernel> load(KernelCompiler compiler);

  // In the current context, or else in the first device's. The arguments' number and sizes are
  // checked.
  template <class... Arguments>
  Expected<Done> launch(const LaunchShape& shape, const Arguments&... arguments) const {
    const std::array<const void*, sizeof...(Arguments)> values{&arguments...};
    const std::array<std::size_t, sizeof...(Arguments)> sizes{
        sizeof(Arguments)...};  // NOLINT(bugprone-sizeof-expression)
    return launch_with(shape, values.data(), sizes.data(), values.size());
  }
  Expected<Done> launch_with(const LaunchShape& shape, const void* const* values,
                             const std::size_t* sizes, std::size_t count) const;

  // The CUkernel.
  [[nodiscard]] void* handle() const;

 private:
  struct Loaded;
  explicit Kernel(std::shared_ptr<const Loaded> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace cukiln
