#include <set>

#include "base/file.hpp"
#include "debug/calls/chains.hpp"
#include "report/call_names.hpp"
#include "report/calls_report.hpp"
#include "report/prose.hpp"

namespace cukiln {
namespace {

constexpr std::size_t usual_instantiations = 3;
constexpr std::size_t usual_instructions = 6;

class CallWriter {
 protected:
  CallWriter(const CallIndex& index, const CallsOptions& options)
      : index_(index),
        options_(options),
        names_(index, options.full_names),
        is_written_(index.nodes.size()) {}

  [[nodiscard]] std::string place_of(const SourceLine& place) const {
    std::string_view path = index_.texts[place.file];
    if (path.starts_with(here_)) path.remove_prefix(here_.size());
    return fmt::format("{}:{}", path, place.line);
  }

  std::string describe(const Call& call) {
    switch (call.kind) {
      case Call::Kind::direct:
        return names_.of(call.target);
      case Call::Kind::constant_pointer:
        return names_.of(call.target) + " (through a pointer)";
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

  void write_traced(const Call& call, std::size_t indent) {
    if (call.detail == 0) return;
    for (const std::string& name : split(index_.texts[call.detail], '\n'))
      text_ += fmt::format("{:{}}perhaps {}\n", "", indent, name);
  }

  // What ends the row of a function that has calls below it, or "" if those are to follow.
  std::string_view mark_of(std::uint32_t callee, std::size_t depth) {
    if (is_written_[callee]) return "  (as above)";
    if (depth >= options_.depth) return "  …";
    is_written_[callee] = true;
    return "";
  }

  const CallIndex& index_;
  const CallsOptions& options_;
  CallNames names_;
  std::string text_;

 private:
  const std::string here_ = current_folder() + "/";
  std::vector<bool> is_written_;
};

class TreeWriter : CallWriter {
 public:
  TreeWriter(const CallIndex& index, const CallsOptions& options) : CallWriter(index, options) {}

  std::string write() {
    const std::vector<Call> launches = kernel_launches(index_);
    names_.tell_apart(launches);
    for (const Call& launch : launches) {
      text_ += fmt::format("{}{}  {}\n", text_.empty() ? "" : "\n", describe(launch),
                           place_of(index_.nodes[launch.target].definition));
      write_calls(launch.target, options_.shown_calls(index_, launch.target), 1);
    }
    return text_.empty() ? "This build has no kernel.\n" : std::move(text_);
  }

 private:
  void write_calls(std::uint32_t caller, const std::vector<Call>& calls, std::size_t depth) {
    names_.tell_apart(calls);
    for (const Call& call : calls) {
      const std::string site = call.place.file == index_.nodes[caller].definition.file
                                   ? std::to_string(call.place.line)
                                   : place_of(call.place);
      text_ += fmt::format("{:{}}{}: {}", "", 2 * depth, site, describe(call));
      if (!call.has_callee()) {
        text_ += '\n';
        write_traced(call, 2 * depth + 2);
        continue;
      }
      const std::vector<Call> below = options_.shown_calls(index_, call.target);
      const std::string_view mark = below.empty() ? "" : mark_of(call.target, depth);
      text_ += fmt::format("  {}{}\n", place_of(index_.nodes[call.target].definition), mark);
      if (mark.empty()) write_calls(call.target, below, depth + 1);
    }
  }
};

class ChainWriter : CallWriter {
 public:
  ChainWriter(const CallIndex& index, const CallsOptions& options)
      : CallWriter(index, options), chains_(index) {}

  std::string write(const CallsAtLine& answer) {
    if (answer.overloads.empty())
      return fmt::format("{}: no kernel of this build makes a call here\n", place_of(answer.place));
    for (const std::vector<Call>& calls : answer.overloads) write_overload(calls, 1);
    return std::move(text_);
  }

 private:
  void write_line(std::size_t depth, std::string_view line) {
    text_ += fmt::format("{:{}}{}\n", "", 2 * (depth - 1), line);
  }

  // Past the usual few, an instantiation is shown only if it ends in other instructions.
  [[nodiscard]] std::vector<Call> worth_showing(const std::vector<Call>& calls,
                                                std::size_t usual) const {
    if (options_.all || calls.size() <= usual) return calls;
    std::vector<Call> shown;
    std::set<std::set<CallText>> endings;
    for (const Call& call : calls) {
      std::set<CallText> ending;
      for (const Call& below : instructions_below(index_, {call})) ending.insert(below.target);
      if (endings.insert(std::move(ending)).second || shown.size() < usual) shown.push_back(call);
    }
    return shown;
  }

  void write_overload(const std::vector<Call>& calls, std::size_t depth) {
    const std::vector<Call> shown = worth_showing(calls, depth == 1 ? usual_instantiations : 1);
    names_.tell_apart(shown);
    for (const Call& call : shown) write_link(call, depth);
    if (const std::size_t more = calls.size() - shown.size(); more > 0) {
      write_line(depth,
                 fmt::format("and {} of {}; --all shows {}", counted(more, "more instantiation"),
                             place_of(index_.nodes[calls[0].target].definition),
                             more == 1 ? "it" : "them"));
    }
  }

  void write_link(const Call& call, std::size_t depth) {
    if (call.kind == Call::Kind::instruction && depth > 1) return write_instruction(call, depth);
    if (!call.has_callee()) {
      write_line(depth, fmt::format("{}: {}", place_of(call.place), describe(call)));
      return write_traced(call, 2 * depth);
    }
    const std::vector<Call> links = chains_.links_from(call.target);
    const bool goes_on =
        std::any_of(links.begin(), links.end(), [](const Call& one) { return one.has_callee(); });
    const std::string_view mark = goes_on ? mark_of(call.target, depth) : "";
    write_line(depth, fmt::format("{}: {}{}", place_of(index_.nodes[call.target].definition),
                                  describe(call), mark));
    if (!mark.empty()) return write_instructions_below(call, depth + 1);
    for (const std::vector<Call>& calls : by_overload(index_, links))
      write_overload(calls, depth + 1);
  }

  void write_instruction(const Call& call, std::size_t depth) {
    write_line(depth,
               fmt::format("{}: reaches {}", place_of(call.place), index_.texts[call.target]));
  }

  void write_instructions_below(const Call& call, std::size_t depth) {
    const std::vector<Call> found = instructions_below(index_, {call});
    const std::size_t shown =
        options_.all ? found.size() : std::min(found.size(), usual_instructions);
    for (std::size_t i = 0; i < shown; ++i) write_instruction(found[i], depth);
    if (shown < found.size())
      write_line(depth,
                 fmt::format("and {} more instructions; --all shows them", found.size() - shown));
  }

  Chains chains_;
};

}  // namespace

std::string tree_text(const CallIndex& index, const CallsOptions& options) {
  return TreeWriter(index, options).write();
}

std::string answer_text(const CallIndex& index, const CallsAtLine& answer,
                        const CallsOptions& options) {
  return ChainWriter(index, options).write(answer);
}

}  // namespace cukiln
