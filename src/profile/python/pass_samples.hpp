// Stack samples from inside LLVM, made into time for each pass.
#pragma once

#include <map>

#include "base/result.hpp"
#include "timeline/timeline.hpp"

namespace cukiln {

// The pass that a function runs, or "". Managers and adaptors, which only run others, are none.
std::string pass_run_by(std::string_view demangled);

class PassSamples {
 public:
  // `records` is what the sampler wrote, and `library` what it sampled.
  static Result<PassSamples> read(std::string_view records, const std::string& library);

  // Adds a span for each run of samples in one pass. A sample stands for the time since the last.
  void add_spans(Nanoseconds begin, Nanoseconds end, TextTable& texts,
                 std::vector<Span>& spans) const;
  [[nodiscard]] bool names_nothing() const;

 private:
  std::map<Nanoseconds, std::string> passes_;
};

}  // namespace cukiln
