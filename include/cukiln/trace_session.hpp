// The host's side of <cukiln/trace.cuh>: a buffer on the current device. Failures throw Error.
//
//   cukiln::trace::Session session({cukiln::trace::warps_in(grid, block)});
//   kernel<<<grid, block>>>(session.buffer());
//   session.save("kernel.cktrace");
#pragma once

#include <cuda_runtime_api.h>

#include <cukiln/trace/buffer.hpp>
#include <cukiln/trace/decode.hpp>
#include <cukiln/trace/file.hpp>

namespace cukiln::trace {

inline std::uint64_t warps_in(dim3 grid, dim3 block) {
  return std::uint64_t{grid.x} * grid.y * grid.z * ((block.x * block.y * block.z + 31) / 32);
}

class Session {
 public:
  explicit Session(const Options& options)
      : empty_(empty_buffer(options)), memory_(nullptr, cudaFree) {
    check(cudaGetDevice(&device_), "find a device for");
    void* memory = nullptr;
    check(cudaMalloc(&memory, empty_.bytes),
          "allocate " + std::to_string(empty_.bytes) +
              " bytes, which fewer warps or a smaller capacity would lower, for");
    memory_.reset(memory);
    make_room_on_the_stack();
    reset();
  }

  [[nodiscard]] Buffer buffer() const { return {memory_.get()}; }

  // Waits for the device, and forgets all launches.
  void reset() {
    const OnDevice here(device_);
    check(cudaDeviceSynchronize(), "wait for the kernels that use");
    check(cudaMemset(memory_.get(), 0, empty_.bytes), "clear");
    check(cudaMemcpy(memory_.get(), empty_.head.data(), empty_.head.size(), cudaMemcpyHostToDevice),
          "clear");
    // A stream that does not block could otherwise start a kernel first.
    check(cudaDeviceSynchronize(), "clear");
  }

  // Waits for the device, and decodes all launches since the last reset.
  [[nodiscard]] Trace read() const {
    const OnDevice here(device_);
    check(cudaDeviceSynchronize(), "wait for the kernels that use");
    const auto header = std::make_unique<layout::BufferHeader>();
    check(cudaMemcpy(header.get(), memory_.get(), sizeof *header, cudaMemcpyDeviceToHost), "read");
    // Most of a roomy buffer is empty, so the slots' headers say how much to copy.
    const auto headers = copy_slots(*header, 0);
    layout::U64 words = layout::smallest_capacity;
    for (layout::U64 i = 0; i < detail::slots_taken(*header); ++i) {
      const auto slot =
          detail::read_at<layout::SlotHeader>(headers.get() + i * sizeof(layout::SlotHeader));
      const bool is_plain = detail::has_finished(slot) && slot.strays == 0;
      words = std::max(
          {words, slot.cursor + 2, is_plain ? detail::words_needed(slot) + 2 : header->capacity});
    }
    const auto readable = static_cast<layout::U32>(std::min<layout::U64>(words, header->capacity));
    const auto slots = copy_slots(*header, readable);
    return detail::BufferDecoder(*header, {slots.get(), row_bytes(readable), readable}).decode();
  }

  // For `cukiln trace`. What is missing from the trace is also said on standard error.
  void save(const std::string& path) const {
    const Trace trace = read();
    trace::save(trace, path);
    for (const std::string& line : warnings(trace))
      std::fprintf(stderr, "cukiln: %s: %s\n", path.c_str(), line.c_str());
  }

 private:
  // Unlike a vector, it is not filled with zeros first.
  using Bytes = std::unique_ptr<char[]>;  // NOLINT(modernize-avoid-c-arrays)

  class OnDevice {
   public:
    explicit OnDevice(int device) {
      cudaGetDevice(&before_);
      check(cudaSetDevice(device), "choose the device of");
    }
    OnDevice(const OnDevice&) = delete;
    OnDevice& operator=(const OnDevice&) = delete;
    ~OnDevice() { cudaSetDevice(before_); }

   private:
    int before_ = 0;
  };

  static void check(cudaError_t status, const std::string& action) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    throw Error("cannot " + action + " the trace buffer: " + cudaGetErrorString(status));
  }

  // A recorder that is passed to a function that is not inlined takes about 2 KiB of the stack.
  // With recursion the driver cannot size a kernel's stack, and its default of 1 KiB would
  // overflow.
  static void make_room_on_the_stack() {
    constexpr std::size_t wanted = 3072;
    std::size_t bytes = 0;
    if (cudaDeviceGetLimit(&bytes, cudaLimitStackSize) != cudaSuccess ||
        (bytes < wanted && cudaDeviceSetLimit(cudaLimitStackSize, wanted) != cudaSuccess))
      cudaGetLastError();
  }

  static layout::U64 row_bytes(layout::U32 words) {
    return sizeof(layout::SlotHeader) + 8 * layout::U64{words};
  }

  [[nodiscard]] Bytes copy_slots(const layout::BufferHeader& header, layout::U32 words) const {
    const layout::U64 rows = detail::slots_taken(header);
    const layout::U64 width = row_bytes(words);
    Bytes bytes(new char[rows * width]);
    if (rows == 0) return bytes;
    check(cudaMemcpy2D(bytes.get(), width,
                       static_cast<const char*>(memory_.get()) + header.first_slot,
                       layout::slot_bytes(header.capacity), width, rows, cudaMemcpyDeviceToHost),
          "read");
    return bytes;
  }

  int device_ = 0;
  EmptyBuffer empty_;
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_;
};

}  // namespace cukiln::trace
