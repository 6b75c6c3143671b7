#include "settings/kernel_choice.hpp"

#include "base/file.hpp"

namespace cukiln {

Result<KernelChoice> KernelChoice::read(std::string_view text) {
  KernelChoice choice;
  if (text.starts_with('@')) {
    const std::string lines = TRY(read_file(std::string(text.substr(1))));
    if (lines.find('\0') != std::string::npos) return fail("save the file as UTF-8");
    for (const std::string& line : split(without_byte_order_mark(lines), '\n')) {
      if (!trim(line).empty()) choice.names.emplace_back(trim(line));
    }
    return choice;
  }
  // std::regex runs out of stack on the names that templates make.
  auto compiled = std::make_unique<regex_t>();
  choice.names.emplace_back(text);
  if (regcomp(compiled.get(), choice.names.front().c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    return fail("give an extended regular expression, as for grep -E, or @FILE");
  choice.pattern.reset(compiled.release(), [](regex_t* pattern) {
    regfree(pattern);
    delete pattern;
  });
  return choice;
}

bool KernelChoice::matches(const std::string& name) const {
  return regexec(pattern.get(), name.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace cukiln
