#include "inputs.hpp"

#include <unistd.h>

#include "base/file.hpp"
#include "profile/logs/log_text.hpp"
#include "profile/logs/readers.hpp"
#include "profile/profile_json.hpp"
#include "trace/read_trace.hpp"

namespace cukiln {
namespace {

Result<Profile> read_any_profile(std::string text) {
  if (is_binary_trace(text) || is_ikp_trace(text))
    return fail("it is a kernel trace; read it with `cukiln trace`");
  return is_profile_json(text) ? profile_from_json(text) : read_log(std::move(text));
}

Result<trace::Trace> read_any_trace(std::string text, const std::string& path, double scale) {
  if (is_binary_trace(text)) return read_binary_trace(text);
  if (!trim(text).starts_with('{') || !contains(text, "\"traceEvents\""))
    return fail("it is not a kernel trace; give what Session::save or write_trace wrote");
  std::string stem = path;
  for (const std::string_view suffix : {".gz", ".json"}) {
    if (stem.ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  return read_ikp_trace(std::move(text),
                        read_file(stem + "_summary.json").and_then(decode_log).value_or(""), scale);
}

}  // namespace

Result<std::string> read_saved_file(const std::string& path) {
  const Descriptor file =
      path == "-" ? Descriptor(dup(STDIN_FILENO)) : TRY(open_file(path, O_RDONLY));
  return in_input(path, decode_log(TRY(read_whole(file, path, largest_log))));
}

Result<Profile> profile_in(std::string text, const std::string& path) {
  return in_input(path, read_any_profile(std::move(text)));
}

Result<trace::Trace> trace_in(std::string text, const std::string& path, double scale) {
  return in_input(path, read_any_trace(std::move(text), path, scale));
}

Result<Profile> read_profile_or_log(const std::string& path) {
  return profile_in(TRY(read_saved_file(path)), path);
}

}  // namespace cukiln
