// Turns what a compiler wrote in one place into what it would have written in another.
#pragma once

#include <functional>

#include "base/hash.hpp"
#include "base/result.hpp"
#include "remote/roots.hpp"

namespace cukiln {

using PathChange = std::function<std::string(std::string_view)>;
// Changes names in place, and so keeps their length.
using NameChange = std::function<void(std::string&)>;

// `move` sees the paths of line information and string literals. `rename` then sees all the text,
// and all the data that is written as lists of bytes.
std::string rewrite_ptx(std::string_view ptx, const PathChange& move, const NameChange& rename);

// Puts `fat_binary` in the place of the one in a host object, which must have the digest
// `expected`, and changes the paths among its debug strings. An empty `fat_binary` and a zero
// digest: it has none.
Result<std::string> rewrite_object(std::string_view object, const Digest& expected,
                                   std::string_view fat_binary, const PathChange& move);

// The bytes in the C file that fatbinary writes.
std::string embedded_fat_binary(std::string_view c_text);

// A module id starts with _<CRC-32 of the source's path>_<length>_<its name>_, here called its
// stem. Replaces each of `from` by its counterpart. False if the bytes hold another stem for such a
// name.
bool change_module_ids(std::string& bytes, const Words& from, const Words& to);

}  // namespace cukiln
