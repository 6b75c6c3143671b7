#include <cukiln/trace/decode.hpp>
#include <cukiln/trace/file.hpp>

#include "trace/read_trace.hpp"

namespace cukiln {

bool is_binary_trace(std::string_view bytes) {
  return trace::is_buffer(bytes) || trace::is_trace_file(bytes);
}

Result<trace::Trace> read_binary_trace(std::string_view bytes) {
  try {
    return trace::is_buffer(bytes) ? trace::decode_buffer(bytes) : trace::decode_file(bytes);
  } catch (const trace::Error& error) {
    return fail("{}", error.what());
  }
}

}  // namespace cukiln
