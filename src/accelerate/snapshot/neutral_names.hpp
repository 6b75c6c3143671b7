// A snapshot outlives the file that started it, so it compiles under fixed names: a neutral source
// in a neutral folder, with a neutral module id. That is a true compile of a renamed file. Its
// outputs are text, and putting the real names back gives what nvcc would have written.
#pragma once

#include <string>
#include <string_view>

#include "cache/result_cache.hpp"
#include "plan/plan.hpp"

namespace cukiln {

constexpr const char* neutral_output = "cukiln_neutral.ptx";
constexpr const char* neutral_stub = "cukiln_neutral.stub.c";
constexpr const char* neutral_host_code = "cukiln_neutral.host.cpp";

// Fails for a stage whose outputs are not text, or hold names in other forms.
Result<Words> neutral_command(const Stage& stage, const std::string& scratch);

// A module id is _<CRC-32 of the path>_<length>_<file name>_<first external definition>. This is
// all but the last part.
std::string module_id_stem(std::string_view path, std::string_view file);

// cicc prefers $PWD, links and all, if that is the current folder. So does gcc.
std::string folder_as_cicc_sees_it(const Environment& environment);

// The id given to a snapshot that reads one instead of making it.
std::string given_module_id();

// Writes the stage's outputs from a neutral compile's. A module id that the stage reads must exist.
Result<> write_with_real_names(const Stage& stage, const Environment& environment,
                               Products& products);

// Replaces a module id in text, and the length that precedes it in mangled names.
Result<std::string> replace_module_id(std::string_view text, std::string_view from,
                                      std::string_view to);

// A file that defines nothing external gets the process id in its module id, so that two objects
// made from it can be linked together. Such a result cannot be served twice.
void check_module_id_repeats(std::string_view id, Dependencies& dependencies);

}  // namespace cukiln
