#include "formats/short_name.hpp"

#include <filesystem>

#include "formats/mangled_name.hpp"

namespace cukiln {
namespace {

constexpr std::string_view ellipsis = "…";
constexpr int deepest_shown = 8;

// Of an operator whose name holds brackets that open or close nothing; 0 if there is none at `at`.
std::size_t operator_length(std::string_view name, std::size_t at) {
  if (name[at] == '-' && name.substr(at).starts_with("->")) return 2;
  if (name[at] != 'o' || !name.substr(at).starts_with("operator") ||
      (at > 0 && is_name_character(name[at - 1]))) {
    return 0;
  }
  const std::size_t start = std::min(name.find_first_not_of(' ', at + 8), name.size());
  for (const std::string_view symbol :
       {"()", "<<=", ">>=", "<=>", "<<", ">>", "<=", ">=", "->", "<", ">", ","}) {
    if (name.substr(start).starts_with(symbol)) return start + symbol.size() - at;
  }
  return 0;
}

// Text, then the bracketed list that follows it, if any.
struct Piece {
  std::string_view text;
  char bracket = 0;
  std::vector<std::vector<Piece>> items{};
};
using Pieces = std::vector<Piece>;

// Reads up to a comma or closing bracket. Lists that are too deep to be shown stay empty.
Pieces parse_pieces(std::string_view name, std::size_t& at, int depth) {
  Pieces pieces;
  std::size_t start = at;
  for (int skipped = 0; at < name.size();) {
    const char c = name[at];
    const bool opens = c == '<' || c == '(';
    const bool closes = c == '>' || c == ')';
    if (const std::size_t length = operator_length(name, at)) {
      at += length;
    } else if (depth > 0 && skipped == 0 && (closes || c == ',')) {
      break;
    } else if (opens && depth <= deepest_shown) {
      Piece& piece = pieces.emplace_back(Piece{name.substr(start, at - start), c});
      do {
        piece.items.push_back(parse_pieces(name, ++at, depth + 1));
      } while (at < name.size() && name[at] == ',');
      start = at = std::min(at + 1, name.size());
    } else {
      skipped = std::max(0, skipped + static_cast<int>(opens) - static_cast<int>(closes));
      ++at;
    }
  }
  if (at > start) pieces.push_back({name.substr(start, at - start)});
  return pieces;
}

// "const cute::Layout" becomes "const Layout". What follows a class's arguments keeps its "::".
std::string without_namespaces(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("::") && !result.empty() && is_name_character(result.back())) {
      while (!result.empty() && is_name_character(result.back())) result.pop_back();
      ++at;
    } else {
      result.push_back(text[at]);
    }
  }
  return result;
}

std::string render(const Pieces& pieces, int depth, int limit);

std::string render_piece(const Piece& piece, int depth, int limit) {
  std::string text = depth > 0 ? without_namespaces(piece.text) : std::string(piece.text);
  if (piece.bracket == 0) return text;
  const auto items = [&](std::string_view separator) {
    if (depth >= limit && !piece.items.front().empty()) return std::string(ellipsis);
    Words shown;
    for (const Pieces& item : piece.items) shown.push_back(render(item, depth + 1, limit));
    return join(shown, separator);
  };
  const auto is_cute = [&](std::string_view type) {
    const bool matches = depth > 0 && piece.bracket == '<' && piece.text.ends_with(type);
    if (matches) text.erase(text.size() - type.size() + std::string_view("cute::").size());
    return matches;
  };
  if (is_cute("cute::C")) return text + "_" + render(piece.items.front(), depth, deepest_shown);
  if (is_cute("cute::tuple")) return text + "(" + items(",") + ")";
  if (depth < limit && is_cute("cute::Layout")) return text + items(":");
  return text + piece.bracket + items(", ") + (piece.bracket == '<' ? '>' : ')');
}

std::string render(const Pieces& pieces, int depth, int limit) {
  std::string text;
  for (const Piece& piece : pieces) {
    // cicc writes a constant's type before it: (int)128.
    const bool is_cast = piece.bracket == '(' && trim(piece.text).empty() &&
                         &piece == pieces.data() && pieces.size() == 2 && pieces[1].bracket == 0 &&
                         parse_number<double>(pieces[1].text.substr(0, 2)).has_value();
    if (!is_cast) text += render_piece(piece, depth, limit);
  }
  return std::string(trim(text));
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

std::size_t width_of(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

}  // namespace

std::string clipped(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  std::size_t at = text.size();
  for (std::size_t kept = 1; kept < width;) kept += continues_character(text[--at]) ? 0 : 1;
  return std::string(ellipsis).append(text.substr(at));
}

std::string full_name(std::string_view name) {
  const auto plain = name.starts_with("_Z") ? demangle(std::string(name)) : std::nullopt;
  return plain.value_or(std::string(name));
}

std::string short_name(std::string_view name, std::size_t width) {
  std::string full = full_name(name);
  if (full.size() <= width && !contains(full, "cute::")) return full;
  std::size_t at = 0;
  Pieces pieces = parse_pieces(full, at, 0);
  const auto parameters = std::find_if(pieces.rbegin(), pieces.rend(),
                                       [](const Piece& piece) { return piece.bracket != 0; });
  std::string best = render(pieces, 0, 0);
  // Template arguments tell instantiations apart better than parameters do, so those go first.
  for (const bool with_parameters : {true, false}) {
    if (!with_parameters && parameters != pieces.rend() && parameters->bracket == '(' &&
        !parameters->items.front().empty()) {
      parameters->items = {{{ellipsis}}};
    }
    for (int limit = 1; limit <= deepest_shown; ++limit) {
      std::string text = render(pieces, 0, limit);
      if (width_of(text) > width) break;
      best = std::move(text);
      if (limit == deepest_shown) return best;
    }
  }
  return clipped(best, width);
}

std::string short_path(std::string_view path, std::size_t width) {
  return clipped(std::filesystem::path(path).lexically_normal().string(), width);
}

std::string template_family(std::string_view name) {
  std::string family;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (const std::size_t length = operator_length(name, at)) {
      if (depth == 0) family.append(name.substr(at, length));
      at += length - 1;
    } else if (c == '<' || c == '(') {
      ++depth;
    } else if (depth > 0) {
      depth -= static_cast<int>(c == '>' || c == ')');
    } else {
      family.push_back(c);
    }
  }
  if (family.ends_with(" const")) family.resize(family.rfind(' '));
  return std::string(trim(family));
}

}  // namespace cukiln
