//   nvcc -std=c++17 -arch=native -Iinclude examples/trace/sgemm.cu -o sgemm && ./sgemm
//   nvcc -std=c++17 -arch=native -Iinclude examples/trace/sgemm.cu -cubin
//   cukiln trace sgemm.cktrace --cubin sgemm.cubin --html sgemm.html
#include <cukiln/trace_session.hpp>

#include "sgemm.cuh"

int main() {
  const Sgemm<16> gemm{Product<float>(1024)};
  const cukiln::trace::Session session(
      {cukiln::trace::warps_in(gemm.grid(), gemm.threads), gemm.spans()});
  gemm.launch<cukiln::trace::Recorder>(session.buffer());
  session.save("sgemm.cktrace");
  return gemm.product.is_right() ? 0 : 1;
}
