#include "base/file.hpp"
#include "formats/short_name.hpp"
#include "report/calls_report.hpp"

namespace cukiln {
namespace {

constexpr std::size_t usual_instantiations = 3;
constexpr std::size_t usual_instructions = 6;

class CallWriter {
 public:
  CallWriter(const CallIndex& index, const CallsOptions& options)
      : index_(index), options_(options), is_written_(index.nodes.size()) {}

  std::string tree() {
    for (const CallNode& node : index_.nodes) {
      if (node.is_kernel == 0) continue;
      text_ += fmt::format("{}{}  {}\n", text_.empty() ? "" : "\n", name_of(node),
                           place_of(node.definition));
      write_calls_of(node, 1);
    }
    return text_.empty() ? "This build has no kernel.\n" : std::move(text_);
  }

  std::string answer(const CallsAtLine& answer) {
    if (answer.overloads.empty())
      return fmt::format("{}: no kernel of this build makes a call here\n", place_of(answer.place));
    for (const std::vector<Call>& calls : answer.overloads) {
      const Call& first = calls.front();
      const SourceLine place =
          first.has_callee() ? index_.nodes[first.target].definition : first.place;
      write_some(calls, usual_instantiations, "instantiations", [&](const Call& call) {
        return fmt::format("{}: {}", place_of(place), describe(call));
      });
      write_traced(first, 2);
      if (!first.has_callee()) continue;
      write_some(instructions_below(index_, calls), usual_instructions, "instructions",
                 [&](const Call& call) {
                   return fmt::format("  {}: reaches {}", place_of(call.place),
                                      index_.texts[call.target]);
                 });
    }
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string place_of(const SourceLine& place) const {
    std::string_view path = index_.texts[place.file];
    if (path.starts_with(here_)) path.remove_prefix(here_.size());
    return fmt::format("{}:{}", path, place.line);
  }

  [[nodiscard]] std::string name_of(const CallNode& node) const {
    return options_.full_names ? full_name(index_.symbol_of(node)) : index_.label_of(node);
  }

  [[nodiscard]] std::string describe(const Call& call) const {
    switch (call.kind) {
      case Call::Kind::direct:
        return name_of(index_.nodes[call.target]);
      case Call::Kind::constant_pointer:
        return name_of(index_.nodes[call.target]) + " (through a pointer)";
      case Call::Kind::unknown_pointer:
        return "(through a pointer that is not constant)";
      case Call::Kind::external:
        return index_.texts[call.target] + " (built in, or defined elsewhere)";
      case Call::Kind::instruction:
        return fmt::format("[{}]", index_.texts[call.target]);
      default:
        return index_.texts[call.target] + " (no call: folded or discarded at compile time)";
    }
  }

  template <class Describe>
  void write_some(const std::vector<Call>& calls, std::size_t usual, std::string_view what,
                  const Describe& line_of) {
    const std::size_t shown = options_.all ? calls.size() : std::min(calls.size(), usual);
    for (std::size_t i = 0; i < shown; ++i) text_ += line_of(calls[i]) + "\n";
    if (shown < calls.size())
      text_ += fmt::format("  and {} more {}; --all shows them\n", calls.size() - shown, what);
  }

  void write_traced(const Call& call, std::size_t indent) {
    if (call.detail == 0) return;
    for (const std::string& name : split(index_.texts[call.detail], '\n'))
      text_ += fmt::format("{:{}}perhaps {}\n", "", indent, name);
  }

  void write_calls_of(const CallNode& caller, std::size_t depth) {
    for (const Call& call : index_.calls_of(caller)) {
      if (!options_.shows(index_, caller, call)) continue;
      const std::string site = call.place.file == caller.definition.file
                                   ? std::to_string(call.place.line)
                                   : place_of(call.place);
      text_ += fmt::format("{:{}}{}: {}", "", 2 * depth, site, describe(call));
      if (!call.has_callee()) {
        text_ += '\n';
        write_traced(call, 2 * depth + 2);
        continue;
      }
      const CallNode& callee = index_.nodes[call.target];
      const auto below = index_.calls_of(callee);
      const bool has_more = std::any_of(below.begin(), below.end(), [&](const Call& next) {
        return options_.shows(index_, callee, next);
      });
      const bool is_repeat = has_more && is_written_[call.target];
      const bool is_cut = has_more && depth >= options_.depth;
      text_ += fmt::format("  {}{}\n", place_of(callee.definition),
                           is_repeat ? "  (as above)"
                           : is_cut  ? "  …"
                                     : "");
      if (is_repeat || is_cut) continue;
      is_written_[call.target] = true;
      write_calls_of(callee, depth + 1);
    }
  }

  const CallIndex& index_;
  const CallsOptions& options_;
  const std::string here_ = current_folder() + "/";
  std::vector<bool> is_written_;
  std::string text_;
};

}  // namespace

std::string tree_text(const CallIndex& index, const CallsOptions& options) {
  return CallWriter(index, options).tree();
}

std::string answer_text(const CallIndex& index, const CallsAtLine& answer,
                        const CallsOptions& options) {
  return CallWriter(index, options).answer(answer);
}

}  // namespace cukiln
