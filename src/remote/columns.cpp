#include "remote/columns.hpp"

#include "base/file.hpp"
#include "formats/cpp_lexer.hpp"

namespace cukiln {
namespace {

// Anything more than the constant arguments with which an assertion ends.
bool has_code(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  return std::any_of(tokens.begin(), tokens.end(), [](const Token& token) {
    return token.kind != TokenKind::literal && token.kind != TokenKind::number &&
           !is_one_of(token.text,
                      {",", ")", ";", "__extension__", "__PRETTY_FUNCTION__", "__func__"});
  });
}

unsigned take_number(std::string_view& text) {
  text = trim(text);
  unsigned number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr -
                     text.data());
  return number;
}

}  // namespace

PtxColumns read_ptx_columns(std::string_view ptx) {
  std::map<unsigned, std::string_view> names;
  std::set<std::tuple<unsigned, unsigned, unsigned>> places;
  PtxColumns table;
  const auto add_place_after = [&](std::string_view line, std::string_view word) {
    if (!contains(line, word)) return;
    line.remove_prefix(line.find(word) + word.size());
    places.insert({take_number(line), take_number(line), take_number(line)});
  };
  while (!ptx.empty()) {
    std::string_view line = trim(take_line(ptx));
    if (starts_with_one_of(line, {".loc\t", ".loc "})) {
      add_place_after(line, ".loc");
      add_place_after(line, "inlined_at ");
    } else if (line.starts_with(".file") && line.find('"') < line.rfind('"')) {
      const std::string_view path = line.substr(0, line.rfind('"')).substr(line.find('"') + 1);
      table.paths.insert(path);
      line.remove_prefix(std::string_view(".file").size());
      names[take_number(line)] = base_name(path);
    }
  }
  for (const auto& [file, line, column] : places) {
    std::size_t& last = table.last_columns[{names[file], line}];
    last = std::max<std::size_t>(last, column);
  }
  return table;
}

void PathColumns::add(const LineWalker& line, std::string_view path) {
  const std::string_view text = line.text();
  const std::size_t column = path.data() - text.data();
  // A pragma's message may be in pieces.
  places_.push_back({std::string(base_name(line.file())), line.number(), column,
                     has_code(text.substr(std::min(text.size(), column + path.size() + 1))),
                     replace_all(path, "\" \"", "")});
}

void PathColumns::Place::pin(std::string_view what, Pins& pins) const {
  pins.pin_mentioned(
      path, fmt::format("{} counts columns after that path, in line {} of {}", what, line, file));
}

// The host compiler sees cudafe++'s text, in which a statement's lines may have been joined.
void PathColumns::check_messages(std::string_view messages, Pins& pins) const {
  for (const Place& place : places_) {
    if (contains(messages, fmt::format("{}({})", place.file, place.line)) ||
        contains(messages, place.file + ":"))
      place.pin("a message", pins);
  }
}

void PathColumns::check_line_table(const PtxColumns& table, Pins& pins) const {
  for (const Place& place : places_) {
    const auto last = table.last_columns.find({place.file, place.line});
    if (place.precedes_code && last != table.last_columns.end() && last->second > place.column)
      place.pin("line information", pins);
  }
}

void PathColumns::check_host_object(std::string_view object, Pins& pins) const {
  if (!contains(object, ".debug_line")) return;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Place& place : places_) {
    if (place.precedes_code && seen.emplace(place.file, place.path).second &&
        contains(object, place.file))
      place.pin("debug information", pins);
  }
}

}  // namespace cukiln
