//   nvcc -std=c++17 -gencode=arch=compute_90a,code=sm_90a -Iinclude
//   examples/trace/pipelined_gemm.cu
//   ./a.out && cukiln trace pipelined_gemm.cktrace --html pipelined_gemm.html
#include <cukiln/trace_session.hpp>

#include "pipelined_gemm.cuh"

int main() {
  const PipelinedGemm<256> gemm{Product<__half>(2048)};
  const cukiln::trace::Session session(
      {cukiln::trace::warps_in(gemm.grid(), gemm.threads), gemm.spans()});
  gemm.launch<cukiln::trace::Recorder, true>(session.buffer());
  session.save("pipelined_gemm.cktrace");
  return gemm.product.is_right() ? 0 : 1;
}
