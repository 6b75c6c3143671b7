// What a traced kernel takes as an argument.
#pragma once

// 1: exact however lanes diverge and however long spans are, at a round trip to memory for each.
#ifndef CUKILN_TRACE_CAREFUL
#define CUKILN_TRACE_CAREFUL 0
#endif

namespace cukiln::trace {

// It is passed as one pointer, so a launcher can give an array in its place. Empty: no tracing.
struct Buffer {
  void* memory = nullptr;
};

}  // namespace cukiln::trace
