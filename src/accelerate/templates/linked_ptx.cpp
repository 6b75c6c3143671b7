#include "accelerate/templates/linked_ptx.hpp"

#include <map>
#include <set>

#include "accelerate/templates/forwarder.hpp"
#include "formats/ptx.hpp"

namespace cukiln {
namespace {

using Kind = PtxSymbol::Kind;

std::string_view line_with(std::string_view ptx, std::string_view start) {
  std::string_view rest = ptx.substr(std::min(ptx.size() - 1, ptx.find(start)) + 1);
  return take_line(rest);
}

// Each kernel with its launch bounds and cluster shape. The link may name a parameter's type anew.
std::set<std::string> kernel_interfaces(std::string_view ptx,
                                        const std::vector<PtxSymbol>& symbols) {
  std::set<std::string> interfaces;
  for (const PtxSymbol& symbol : symbols) {
    if (symbol.kind != Kind::kernel) continue;
    const std::string_view rest(symbol.line.end(), ptx.end());
    const std::size_t end = rest.find_first_of("{;");
    const std::size_t start = std::min(rest.find(')'), end);
    if (end != std::string_view::npos)
      interfaces.insert(fmt::format("{}{}", symbol.name, rest.substr(start, end - start)));
  }
  return interfaces;
}

Result<> check_against_kernel(std::string_view linked, std::string_view kernel,
                              std::string_view host_stub) {
  if (linked.empty() || line_with(linked, "\n.version") != line_with(kernel, "\n.version") ||
      line_with(linked, "\n.target") != line_with(kernel, "\n.target")) {
    return fail("nvJitLink is of another version than nvcc");
  }
  const std::vector<PtxSymbol> before = ptx_symbols(kernel);
  const std::vector<PtxSymbol> after = ptx_symbols(linked);
  const auto has = [](const std::vector<PtxSymbol>& symbols, std::string_view name) {
    return std::any_of(symbols.begin(), symbols.end(),
                       [&](const PtxSymbol& symbol) { return symbol.name == name; });
  };
  if (kernel_interfaces(linked, after) != kernel_interfaces(kernel, before))
    return fail("the link changed the kernels");
  for (const PtxSymbol& symbol : before) {
    if (symbol.kind == Kind::variable && contains(host_stub, fmt::format("({},", symbol.name)) &&
        !has(after, symbol.name)) {
      return fail("the link lost {}", symbol.name);
    }
  }
  for (const PtxSymbol& symbol : after) {
    if (contains(symbol.name, "__cukiln") && symbol.kind != Kind::variable)
      return fail("the link did not inline it");
    if (symbol.is_extern && !has(before, symbol.name) && !contains(symbol.line, ".shared") &&
        !is_one_of(symbol.name, {"vprintf", "__assertfail", "malloc", "free"})) {
      return fail("it uses {}, which only the kernel's file can define", symbol.name);
    }
  }
  return {};
}

// A module's copies of the headers' variables, which nothing refers to.
std::set<const char*> unused_module_variables(std::string_view linked, std::string_view kernel) {
  std::set<std::string_view> own;
  for (const PtxSymbol& symbol : ptx_symbols(kernel)) own.insert(symbol.name);
  std::set<const char*> lines;
  for (const PtxSymbol& symbol : ptx_symbols(linked)) {
    if (symbol.kind != Kind::variable || own.contains(symbol.name) || !symbol.line.ends_with(';'))
      continue;
    std::size_t mentions = 0;
    for (std::size_t at = 0; (at = find_text(linked, symbol.name, at)) != std::string_view::npos;) {
      at += symbol.name.size();
      mentions += static_cast<std::size_t>(at == linked.size() ||
                                           (!is_name_character(linked[at]) && linked[at] != '$'));
    }
    if (mentions == 1) lines.insert(symbol.line.data());
  }
  return lines;
}

// `.loc FILE LINE COLUMN, function_name NAME, inlined_at FILE LINE COLUMN` refers to the latest
// .loc with that position. A position in a forwarder is replaced by the call that led there.
class ForwarderLocations {
 public:
  explicit ForwarderLocations(std::string_view ptx) {
    for (std::string_view rest = ptx; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (names_forwarder(line))
        files_.emplace_back(
            fmt::format("{} ", split(trim(line).substr(file_directive.size()), ' ')[0]));
    }
  }

  static bool names_forwarder(std::string_view line) {
    return trim(line).starts_with(file_directive) &&
           contains(line, fmt::format("\"{}\"", forwarder_file));
  }

  Result<std::string> rewrite(std::string_view line) {
    constexpr std::string_view inlined_at = "inlined_at ";
    const std::string position = split(line.substr(location_directive.size()), ',')[0];
    const std::size_t caller_at = std::min(line.size(), line.find(inlined_at));
    std::string caller(line.substr(std::min(line.size(), caller_at + inlined_at.size())));
    if (is_forwarder_position(caller)) caller = callers_[caller];
    if (is_forwarder_position(position)) {
      if (!latest_.contains(caller)) return fail("its line information has an unknown form");
      callers_[position] = caller;
      return latest_[caller];
    }
    if (caller_at == line.size()) return latest_[position] = line;
    if (caller.empty()) return fail("its line information has an unknown form");
    return latest_[position] = fmt::format("{}{}{}", line.substr(0, caller_at), inlined_at, caller);
  }

  static constexpr std::string_view location_directive = "\t.loc\t";

 private:
  static constexpr std::string_view file_directive = ".file\t";

  [[nodiscard]] bool is_forwarder_position(std::string_view position) const {
    return std::any_of(files_.begin(), files_.end(),
                       [&](const std::string& file) { return position.starts_with(file); });
  }

  Words files_;
  std::map<std::string, std::string> latest_;   // Whole lines, by position.
  std::map<std::string, std::string> callers_;  // Of positions in forwarders.
};

}  // namespace

Result<std::string> finish_linked_ptx(std::string_view linked, std::string_view kernel,
                                      std::string_view host_stub) {
  TRY(check_against_kernel(linked, kernel, host_stub));
  const std::set<const char*> unused = unused_module_variables(linked, kernel);
  ForwarderLocations locations(linked);
  std::string result;
  for (std::string_view rest = linked; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with(ForwarderLocations::location_directive)) {
      result.append(TRY(locations.rewrite(line))).push_back('\n');
    } else if (!unused.contains(line.data()) && !ForwarderLocations::names_forwarder(line)) {
      result.append(line).push_back('\n');
    }
  }
  return result;
}

}  // namespace cukiln
