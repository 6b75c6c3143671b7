// 100,000 spans in a ring that holds fewer. The outer span survives, and the rest are counted.
//
//   nvcc -std=c++17 -arch=native -Iinclude examples/trace/record_loop.cu -o loop && ./loop
//   cukiln trace record_loop.cktrace
#include <cukiln/trace.cuh>
#include <cukiln/trace_session.hpp>

__global__ void record_loop(int rounds, cukiln::trace::Buffer buffer) {
  cukiln::trace::RingRecorder recorder(buffer);
  CUKILN_TRACE_SPAN(recorder, "whole kernel");
  for (int round = 0; round < rounds; ++round) {
    CUKILN_TRACE_SPAN(recorder, "loop body");
  }
}

int main() {
  cukiln::trace::Options options;
  options.warps = 1;
  options.capacity = 32768;
  const cukiln::trace::Session session(options);
  record_loop<<<1, 32>>>(100'000, session.buffer());
  session.save("record_loop.cktrace");
}
