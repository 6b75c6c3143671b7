// gcc's precompiled headers, in the store.
#pragma once

#include "engine/workspace.hpp"

namespace cukiln {

struct HeaderOrder {
  Digest key;
  Words command;  // The compiler and its flags.
  std::string text;
  std::string read_as{};          // A path that the compiler is to take the text for, if any.
  std::string dependency_flag{};  // -MD or -MMD, if the headers are to be listed.
  Words absent_macros{};          // See VaryingMacros, whose shape follows.
  Digest macros_shape{};

  static auto fields(auto& self) {
    return std::tie(self.key, self.command, self.text, self.read_as, self.dependency_flag,
                    self.absent_macros, self.macros_shape);
  }
};

// Stores the header, or the reason why this text can have none.
Result<> precompile(const Means& means, const HeaderOrder& order);

struct PrecompiledHeader {
  Words flags;          // To follow the command's own.
  Words prerequisites;  // Escaped as make wants them.
  Dependencies dependencies;

  // Declines because of new_headers if it has yet to be made.
  static Result<PrecompiledHeader> find(const Means& means, const Digest& key);
};

// A compile after such a header cannot be trusted to give the right messages, so any is a decline.
// With `read_as`, the compiler reads the file `text` when it opens that path.
Result<Dependencies> run_silently(const Means& means, const Words& command, const Words& outputs,
                                  const std::string& read_as = "", const std::string& text = "");

}  // namespace cukiln
