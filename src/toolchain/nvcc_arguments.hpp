// nvcc's command line, read far enough to know what `nvcc --dryrun` will not show.
// nvcc itself always gets the user's words as they came.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "base/result.hpp"

namespace cukiln {

struct NvccOption {
  std::string name;  // The long name without dashes; "" for an input, "?" for an unknown option.
  std::string value;
  Words words;  // As written.
};

class NvccArguments {
 public:
  // Takes in NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and option files, which may nest 16 deep.
  static Result<NvccArguments> read(const Words& arguments, const Environment& environment);

  [[nodiscard]] const std::vector<NvccOption>& options() const { return options_; }
  [[nodiscard]] bool has(std::string_view name) const;
  // The last one given, or "".
  [[nodiscard]] std::string value(std::string_view name) const;
  [[nodiscard]] Words inputs() const;
  [[nodiscard]] bool keeps_intermediates() const { return has("keep") || has("save-temps"); }

  [[nodiscard]] bool only_lists_dependencies() const {
    return has("generate-dependencies") || has("generate-nonsystem-dependencies");
  }
  // Fails, with the reason, for a command that only the real nvcc can carry out.
  [[nodiscard]] Result<> check_supported() const;

 private:
  Result<> add(const Words& words, int depth);

  std::vector<NvccOption> options_;
};

// These take the user's own words. An option that came from a file or a variable stays as it is.
void replace_option(Words& words, const NvccOption& option, const Words& replacement);
Words without_options(Words words, const NvccArguments& read,
                      std::initializer_list<std::string_view> names);

}  // namespace cukiln
