#include "library/driver.hpp"

namespace cukiln {

Result<const Driver*> Driver::open() {
  static Driver driver;
  static const Result<> opened = []() -> Result<> {
    driver.library_ = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver.library_ == nullptr)
      return fail(
          "cannot open libcuda.so.1; launching needs NVIDIA's driver, though compiling does not");
    return driver.call("cuInit", 0U);
  }();
  return opened.map([] { return static_cast<const Driver*>(&driver); });
}

Result<> Driver::check(int status, const char* name) const {
  if (status == 0) return {};
  const char* text = nullptr;
  if (status_of(find("cuGetErrorString"), status, &text) != 0) text = "the driver may be too old";
  return fail("{} failed with error {}: {}", name, status, text);
}

Result<int> Driver::current_device() const {
  static void* const get_device = find("cuCtxGetDevice");
  int device = 0;
  if (status_of(get_device, &device) == 0) return device;
  void* context = nullptr;
  TRY(call("cuDeviceGet", &device, 0));
  TRY(call("cuDevicePrimaryCtxRetain", &context, device));
  TRY(call("cuCtxSetCurrent", context));
  return device;
}

}  // namespace cukiln
