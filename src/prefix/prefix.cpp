#include "prefix/prefix.hpp"

#include "formats/module_id.hpp"
#include "formats/preprocessed.hpp"
#include "hook/protocol.hpp"

namespace cukiln {

Result<Prefix> Prefix::read(std::string_view text) {
  LineWalker lines(text);
  if (!lines.next() || lines.main_file().empty())
    return decline(because::flags, "the preprocessor wrote no line markers");
  Prefix prefix;
  prefix.text_ = text;
  prefix.main_file_ = lines.main_file();
  std::string& head = prefix.head_;
  head.reserve(text.size());
  head = fmt::format("# {} \"{:_<{}}\"\n", lines.number(), hook::main_file_room,
                     hook::main_file_room_size);
  const std::string_view own_folder = prefix.main_file_.substr(0, prefix.main_file_.rfind('/') + 1);
  bool was_in_main_file = true;
  bool marks_depth = false;  // cudafe++ does not.
  while (lines.next()) {
    const bool in_main_file = lines.depth() == 0 && lines.file() == lines.main_file();
    const bool is_code = !lines.marker() && !trim(lines.text()).empty();
    marks_depth |= lines.depth() > 0;
    if (!in_main_file) {
      // What follows a #line directive in the main file is the main file's too.
      if (is_code && marks_depth && lines.depth() == 0) break;
      if (is_code && lines.file().starts_with('/') &&
          (own_folder.size() < 2 || !lines.file().starts_with(own_folder)))
        prefix.after_libraries_ = prefix.cuts_.size();
      if (lines.marker() && lines.marker()->returns() && !prefix.cuts_.empty())
        prefix.cuts_.emplace_back(head.size(), lines.offset());
      head.append(lines.text()).push_back('\n');
    } else if (lines.marker() && (!was_in_main_file || lines.marker()->returns())) {
      if (!marks_depth || lines.marker()->returns() || prefix.cuts_.empty())
        prefix.cuts_.emplace_back(head.size(), lines.offset());
      head += fmt::format("# 1 \"{}\"{}\n", neutral_source, lines.marker()->flags);
    } else if (is_code) {
      // cudafe++ puts some code of its own before the first header.
      if (!prefix.cuts_.empty() && !lines.text().starts_with('#')) break;
      head += fmt::format("# {} \"{}\"\n{}\n", lines.number(), neutral_source, lines.text());
    }
    was_in_main_file = in_main_file;
  }
  if (prefix.cuts_.empty()) return decline(because::source, "the source has no header prefix");
  return prefix;
}

}  // namespace cukiln
