// What a traced kernel takes as an argument.
#pragma once

namespace cukiln::trace {

// It is passed as one pointer, so a launcher can give an array in its place. Empty: no tracing.
struct Buffer {
  void* memory = nullptr;
};

}  // namespace cukiln::trace
