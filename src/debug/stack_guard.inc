// Comes before the host code of a debug build, which is already preprocessed: so it includes
// nothing, and names the runtime's functions by their symbols. Setting the limit at start-up
// instead would create a context on device 0 before the program has chosen one.
#pragma GCC system_header
#pragma GCC visibility push(default)
namespace cukiln_stack_guard {

struct Extent {
  unsigned x, y, z;
};
int get_limit(unsigned long*, int) __asm__("cudaDeviceGetLimit");
int set_limit(int, unsigned long) __asm__("cudaDeviceSetLimit");
int take_last_error() __asm__("cudaGetLastError");
long write_to(int, const void*, unsigned long) __asm__("write");
int exchange_capture_mode(int*) __asm__("cudaThreadExchangeStreamCaptureMode");

// The most that any file of this program or library needs.
__attribute__((weak, visibility("hidden"))) unsigned long bytes = 0;

__attribute__((constructor(101))) static void add_this_file() {
  if (bytes < CUKILN_STACK_BYTES) bytes = CUKILN_STACK_BYTES;
}

static void raise_limit() {
  const int stack_size = 0;  // cudaLimitStackSize
  int mode = 2;              // cudaStreamCaptureModeRelaxed
  unsigned long now = 0;
  exchange_capture_mode(&mode);
  if (get_limit(&now, stack_size) == 0 && now < bytes && set_limit(stack_size, bytes) != 0) {
    const char message[] = "cukiln: cannot raise cudaLimitStackSize; build with a smaller --stack\n";
    bytes = 0;
    take_last_error();  // The launch's own error is the one that the program asks for.
    write_to(2, message, sizeof message - 1);
  }
  exchange_capture_mode(&mode);
}

#define CUKILN_PRAGMA(words) _Pragma(#words)
// Not every toolkit has each function, and with per-thread streams CUDA 12 defines some in this very
// file: a weakref needs neither, and leaves their linkage alone.
#define CUKILN_GUARD(name, parameters, arguments)                                          \
  __attribute__((weakref(#name))) static int real_##name parameters;                       \
  __attribute__((used)) static int guarded_##name parameters __asm__("cukiln_guarded_" #name); \
  int guarded_##name parameters {                                                          \
    raise_limit();                                                                         \
    return real_##name arguments;                                                          \
  }                                                                                        \
  CUKILN_PRAGMA(redefine_extname name cukiln_guarded_##name)
#define CUKILN_GUARD_LAUNCH(name)                                                          \
  CUKILN_GUARD(name, (void* kernel, Extent grid, Extent block, void* values, unsigned long shared, void* stream), \
               (kernel, grid, block, values, shared, stream))
#define CUKILN_GUARD_LAUNCH_EX(name) \
  CUKILN_GUARD(name, (void* config, void* kernel, void* values), (config, kernel, values))

CUKILN_GUARD_LAUNCH(cudaLaunchKernel)
CUKILN_GUARD_LAUNCH(cudaLaunchKernel_ptsz)
CUKILN_GUARD_LAUNCH(__cudaLaunchKernel)
CUKILN_GUARD_LAUNCH(__cudaLaunchKernel_ptsz)
CUKILN_GUARD_LAUNCH(cudaLaunchCooperativeKernel)
CUKILN_GUARD_LAUNCH(cudaLaunchCooperativeKernel_ptsz)
CUKILN_GUARD_LAUNCH_EX(cudaLaunchKernelExC)
CUKILN_GUARD_LAUNCH_EX(cudaLaunchKernelExC_ptsz)
CUKILN_GUARD(cudaGraphAddKernelNode, (void* node, void* graph, void* after, unsigned long count, void* launch),
             (node, graph, after, count, launch))

}  // namespace cukiln_stack_guard
#pragma GCC visibility pop
