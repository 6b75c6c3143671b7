// Between the public interface and the rest.
#pragma once

#include "cukiln/expected.hpp"
#include "tools/kernel/compilers.hpp"

namespace cukiln {

Failure failure_of(const Error& error);

// Runs what gives a Result. No exception leaves it.
template <class Work>
auto guarded(const Work& work) -> Expected<typename decltype(work())::value_type> {
  try {
    auto result = work();
    if (result) return std::move(*result);
    return failure_of(result.error());
  } catch (const std::exception& error) {
    return Failure{error.what()};
  }
}

template <class T>
Result<T> as_result(Expected<T> expected) {
  if (expected) return std::move(expected).value();
  return fail("{}", expected.error());
}

// From this process's variables, as they are now.
KernelTools current_tools();
// Tools are also looked for here, after PATH.
void set_extra_tool_folder(const std::string& folder);

}  // namespace cukiln
