// Files that people saved: profiles, timing logs and kernel traces. "-" is standard input.
#pragma once

#include <cukiln/trace/model.hpp>

#include "base/result.hpp"
#include "profile/profile.hpp"

namespace cukiln {

// Names the file in an error.
template <class T>
Result<T> in_input(const std::string& path, Result<T> result) {
  return std::move(result).map_error([&](const Error& error) {
    return Error{fmt::format("{}: {}", path == "-" ? "standard input" : path, error.message)};
  });
}

Result<std::string> read_saved_file(const std::string& path);

// `text` is the content of `path`.
Result<Profile> profile_in(std::string text, const std::string& path);
Result<trace::Trace> trace_in(std::string text, const std::string& path, double scale);

Result<Profile> read_profile_or_log(const std::string& path);

}  // namespace cukiln
