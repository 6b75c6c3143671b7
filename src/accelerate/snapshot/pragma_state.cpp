#include "accelerate/snapshot/pragma_state.hpp"

#include <map>

#include "base/text.hpp"
#include "formats/cpp_lexer.hpp"

namespace cukiln {
namespace {

class PragmaState {
 public:
  void add(std::string_view line) {
    const std::vector<Token> words = tokenize(directive_operand(line));
    if (words.empty()) return;
    const std::string_view name = words[words[0] == "GCC" && words.size() > 1 ? 1 : 0].text;
    int change = 0;
    for (const Token& word : words) {
      change += static_cast<int>(is_one_of(word.text, {"push", "push_options"})) -
                static_cast<int>(is_one_of(word.text, {"pop", "pop_options"}));
    }
    if (name == "diagnostic") {
      repeated_.append(line).push_back('\n');
    } else if (is_one_of(name, {"push_options", "pop_options", "optimize", "target"})) {
      lasting_ |= (depths_["options"] += change) <= 0 && change == 0;
    } else if (is_one_of(name, {"pack", "visibility"})) {
      lasting_ |= (depths_[name] += change) <= 0 && change == 0;
    } else {
      lasting_ |= !is_one_of(name, {"unroll", "system_header", "ivdep", "once"}) &&
                  !name.starts_with("nv_");
    }
  }

  [[nodiscard]] Result<std::string> to_repeat() const {
    if (lasting_ || std::any_of(depths_.begin(), depths_.end(),
                                [](const auto& open) { return open.second != 0; })) {
      return fail("a header leaves a #pragma in force");
    }
    return repeated_;
  }

 private:
  std::string repeated_;
  std::map<std::string_view, int> depths_;
  bool lasting_ = false;
};

}  // namespace

Result<std::string> pragmas_to_repeat(std::string_view preprocessed) {
  PragmaState pragmas;
  for (std::size_t at = 0;
       (at = find_text(preprocessed, "\n#pragma", at)) != std::string_view::npos;) {
    std::string_view from_here = preprocessed.substr(++at);
    pragmas.add(take_line(from_here));
  }
  return pragmas.to_repeat();
}

}  // namespace cukiln
