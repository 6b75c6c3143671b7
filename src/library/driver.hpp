// The few functions of the CUDA driver that a launch needs, from CUDA 12.4 on.
#pragma once

#include <dlfcn.h>

#include "base/result.hpp"

namespace cukiln {

class Driver {
 public:
  // Opened and initialised once.
  static Result<const Driver*> open();

  // The driver's own status. The arguments must have the types that cuda.h gives.
  template <class... Arguments>
  [[nodiscard]] static int status_of(void* function, Arguments... arguments) {
    constexpr int not_supported = 801;
    return function == nullptr ? not_supported
                               : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }
  template <class... Arguments>
  Result<> call(const char* name, Arguments... arguments) const {
    return check(status_of(find(name), arguments...), name);
  }
  [[nodiscard]] void* find(const char* name) const { return dlsym(library_, name); }
  Result<> check(int status, const char* name) const;

  // The current context's device. With no context, the first device's becomes current.
  [[nodiscard]] Result<int> current_device() const;

 private:
  void* library_ = nullptr;
};

}  // namespace cukiln
