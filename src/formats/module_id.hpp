// The name that nvcc gives a source file in its internal symbols and anonymous namespaces:
// _<CRC-32 of the path>_<length>_<file name>_<first external definition>.
#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

// In every name that stands in for one of the user's, so that no output keeps one unnoticed.
constexpr std::string_view neutral_mark = "cukiln_neutral";
constexpr std::string_view neutral_source = "cukiln_neutral_source.cu";

// All but the last part.
std::string module_id_stem(std::string_view path, std::string_view file);
// The last part.
std::string module_id_end_for(std::string_view first_symbol);
std::string neutral_source_path();
// For work that must serve any file.
std::string neutral_module_id();

// Replaces a module id in text, and the length that precedes it in mangled names.
Result<std::string> replace_module_id(std::string_view text, std::string_view from,
                                      std::string_view to);

// A file that defines nothing external gets the process id in its module id, so that two objects
// made from it can be linked together.
bool holds_process_id(std::string_view id);
// The same form, from hexadecimal digits and a number that is no process's.
std::string lasting_id_end(std::string_view digits);
// Two objects of one source can be linked together, so in an object that exports a name with such
// an id, this makes it unique. The names by which kernels are registered are the fat binary's, and
// stay.
void make_exported_ids_unique(std::string& object);
constexpr std::string_view unrepeatable_module_id =
    "the source defines nothing external, so nvcc gives it a new module id each time";

}  // namespace cukiln
