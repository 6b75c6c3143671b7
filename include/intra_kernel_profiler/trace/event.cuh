// The buffer that a kernel takes. It holds cukiln's records, and no array of Event.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <cukiln/trace/buffer.hpp>

namespace intra_kernel_profiler::trace {

__host__ __device__ inline uint16_t pack_warp_smid(uint16_t warp, uint16_t smid) {
  return static_cast<uint16_t>(smid % 1024 * 64 + warp % 64);
}
__host__ __device__ inline uint16_t unpack_warp(uint16_t packed) { return packed % 64; }
__host__ __device__ inline uint16_t unpack_smid(uint16_t packed) { return packed / 64; }

struct alignas(16) Event {
  uint64_t ts;
  uint16_t id;
  uint16_t type;
  uint16_t block;
  uint16_t warp;
};

// Can be copied, cleared and tested like a pointer. Any other use fails to compile.
class BufferHandle {
 public:
  BufferHandle() = default;
  __host__ __device__ constexpr BufferHandle(std::nullptr_t) {}
  __host__ __device__ constexpr explicit BufferHandle(cukiln::trace::Buffer buffer)
      : buffer_(buffer) {}

  __host__ __device__ constexpr void* memory() const { return buffer_.memory; }
  template <class T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
  __host__ __device__ constexpr operator T() const {
    return memory() != nullptr;
  }
  friend __host__ __device__ constexpr bool operator==(BufferHandle left, BufferHandle right) {
    return left.memory() == right.memory();
  }
  friend __host__ __device__ constexpr bool operator!=(BufferHandle left, BufferHandle right) {
    return !(left == right);
  }

  template <class T>
  __host__ __device__ BufferHandle(T*) {
    refuse<T>();
  }
  template <class T>
  __host__ __device__ operator T*() const {
    return refuse<T>();
  }
  template <class T = Event*>
  __host__ __device__ T* operator&() const {
    return refuse<T>();
  }
  template <class Index, class T = Event>
  __host__ __device__ T& operator[](Index) const {
    return *refuse<T>();
  }
  template <class Index, class T = Event>
  __host__ __device__ T* operator+(Index) const {
    return refuse<T>();
  }

 private:
  template <class T>
  __host__ __device__ static T* refuse() {
    static_assert(
        sizeof(T*) == 0,
        "cukiln's trace buffer is not an array of Event. Allocate it with HostSession::init, and "
        "read it with HostSession::write_trace or HostSession::read.");
    return nullptr;
  }

  cukiln::trace::Buffer buffer_;
};

// An empty one turns tracing off.
struct GlobalBuffer {
  BufferHandle events = nullptr;
  BufferHandle counters = nullptr;
};

}  // namespace intra_kernel_profiler::trace
