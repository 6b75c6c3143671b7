// What cukiln tells the library that it preloads into a whole build, or into a wrapper of nvcc.
#pragma once

#include <cstdint>

namespace cukiln::gather {

constexpr const char* parts_variable = "CUKILN_PROFILE_PARTS";  // Each compile leaves a file here.
constexpr const char* program_variable = "CUKILN_PROFILE_PROGRAM";
constexpr const char* options_variable = "CUKILN_PROFILE_OPTIONS";
constexpr const char* inside_variable =
    "CUKILN_PROFILE_INSIDE";  // This is part of a timed compile.

// With this instead, the real nvcc becomes the cukiln that it names. The library is first in
// LD_PRELOAD.
constexpr const char* wrapper_variable = "CUKILN_BENEATH_WRAPPER";

// `cukiln __profile-one COMPILER ARGS…` times one compile of a build.
constexpr const char* one_compile_command = "__profile-one";
// `cukiln __gather-library` prints the library, for Python to load its sampler.
constexpr const char* library_command = "__gather-library";

// Followed by `depth` return addresses, innermost first, as offsets into the sampled library.
struct Sample {
  std::int64_t time = 0;
  std::uint64_t depth = 0;
};

}  // namespace cukiln::gather
