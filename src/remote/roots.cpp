#include "remote/roots.hpp"

#include "base/file.hpp"

#include <fmt/core.h>

namespace cukiln {
namespace {

constexpr char number_start = '\x01';
constexpr char number_end = '\x02';

bool is_path_character(char c) {
  return is_name_character(c) || std::string_view("/.-+").find(c) != std::string_view::npos;
}

// Compilers look in these of their own accord, so naming one does not say where its files are.
bool is_system_folder(std::string_view path) {
  if (contains(path, "-packages/")) return false;  // Python's.
  return is_one_of(path, {"/", "/usr", "/usr/local", "/opt"}) ||
         starts_with_one_of(std::string(path) + "/",
                            {"/bin/", "/etc/", "/lib/", "/lib64/", "/usr/bin/", "/usr/include/",
                             "/usr/lib", "/usr/share/", "/usr/local/bin/", "/usr/local/include/",
                             "/usr/local/lib/", "/usr/local/lib64/"});
}

std::size_t find_folder(std::string_view bytes, std::string_view folder, std::size_t from) {
  for (; (from = find_text(bytes, folder, from)) != std::string_view::npos; ++from) {
    const std::size_t end = from + folder.size();
    if (end == bytes.size() || !is_name_character(bytes[end])) break;
  }
  return from;
}

// A path in a coloured message follows an escape sequence, which ends in a letter.
bool starts_a_word(std::string_view before) {
  if (before.empty() || !is_path_character(before.back())) return true;
  before.remove_suffix(1);
  return before.substr(0, before.find_last_not_of("0123456789;") + 1).ends_with("\x1b[");
}

}  // namespace

Roots::Roots(Words paths) : paths_(std::move(paths)) {
  for (std::size_t i = 0; i < paths_.size(); ++i) numbers_.emplace(paths_[i], i);
}

Roots Roots::outermost(const Words& folders) {
  Words usable;
  std::copy_if(
      folders.begin(), folders.end(), std::back_inserter(usable), [](const std::string& folder) {
        return folder.starts_with('/') && is_plain_path(folder) && !is_system_folder(folder);
      });
  Words kept;
  for (std::string folder : usable) {
    for (const std::string& other : usable) {
      if (is_inside(folder, other)) folder = other;
    }
    if (!has_word(kept, folder)) kept.push_back(folder);
  }
  return Roots(std::move(kept));
}

std::optional<std::size_t> Roots::find(std::string_view path) const {
  for (; path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
    if (const auto found = numbers_.find(path); found != numbers_.end()) return found->second;
  }
  return std::nullopt;
}

std::string Roots::portable(std::string_view path) const {
  const auto number = find(path);
  if (!number) return std::string(path);
  return fmt::format("{}{}{}{}", number_start, *number, number_end,
                     path.substr(paths_[*number].size()));
}

std::string Roots::local(std::string_view portable) const {
  const std::size_t end = portable.find(number_end);
  if (!portable.starts_with(number_start) || end == std::string_view::npos)
    return std::string(portable);
  const auto number = parse_number<std::size_t>(portable.substr(1, end - 1));
  if (!number || *number >= paths_.size()) return std::string(portable);
  return fmt::format("{}{}", paths_[*number], portable.substr(end + 1));
}

std::string Roots::move_in_text(std::string_view text, const Roots& to) const {
  // "/a" must not take the start of "/a b".
  Words longest_first = paths_;
  std::sort(longest_first.rbegin(), longest_first.rend());
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const auto is_here = [&](const std::string& root) {
      return !root.empty() && rest.starts_with(root) &&
             (rest.size() == root.size() || rest[root.size()] == '/' ||
              !is_path_character(rest[root.size()]));
    };
    const auto root = rest.starts_with('/') && starts_a_word(text.substr(0, at))
                          ? std::find_if(longest_first.begin(), longest_first.end(), is_here)
                          : longest_first.end();
    if (root == longest_first.end()) {
      result += text[at++];
    } else {
      result += to.local(portable(*root));
      at += root->size();
    }
  }
  return result;
}

bool is_plain_path(std::string_view path) {
  return std::all_of(path.begin(), path.end(),
                     [](char c) { return c >= ' ' && c < '\x7f' && c != '"' && c != '\\'; });
}

std::string enclosing_folder(std::string_view path) {
  Words names = split(path.substr(std::min<std::size_t>(1, path.size())), '/');
  std::size_t depth = 0;
  std::size_t kept = names.size();
  for (const std::string& name : names) {
    if (name == ".." && depth > 0) --depth;
    if (is_one_of(name, {"", ".", ".."})) {
      kept = std::min(kept, depth);
    } else {
      ++depth;
    }
  }
  names.resize(kept);
  return "/" + join(names, "/");
}

bool mentions(std::string_view bytes, std::string_view folder) {
  return find_folder(bytes, folder, 0) != std::string_view::npos;
}

bool source_mentions(std::string_view text, std::string_view folder) {
  for (std::size_t at = 0; (at = find_folder(text, folder, at)) != std::string_view::npos; ++at) {
    std::size_t start = at;
    while (start > 0 && text[start - 1] != '/' && is_path_character(text[start - 1])) --start;
    if (start == at || start == 0 || text[start - 1] != '/') return true;
  }
  return false;
}

}  // namespace cukiln
