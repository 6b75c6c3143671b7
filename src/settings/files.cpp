#include "settings/files.hpp"

#define TOML_ENABLE_FORMATTERS 0
// Some of its assertions fail on bad input, which it goes on to refuse.
#define TOML_ASSERT(expression) static_cast<void>(0)
#include <toml++/toml.h>

#include <array>

#include "settings/table.hpp"

namespace cukiln {
namespace {

constexpr const char* machine_settings = "/etc/cukiln/settings.toml";
// This also bounds how deep toml++ recurses for a dotted key.
constexpr std::size_t largest_settings_file = std::size_t{16} << 10U;

Result<std::string> text_of_setting(const toml::node& value, Setting::Type kind) {
  if (const auto* text = value.as_string()) {
    if (text->get().find('\0') != std::string::npos) return fail("it holds a NUL");
    return text->get();
  }
  if (kind == Setting::Type::path) return fail("give a path in quotes");
  if (kind == Setting::Type::patterns) {
    const toml::array* list = value.as_array();
    if (list == nullptr || !(list->empty() || list->is_homogeneous<std::string>()))
      return fail("give a list of patterns in quotes");
    Words patterns;
    for (const toml::node& pattern : *list) patterns.push_back(TRY(text_of_setting(pattern, kind)));
    return join(patterns, ":");
  }
  if (const auto* flag = value.as_boolean()) return flag->get() ? "1" : "0";
  if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  return fail("give one string, number, true or false");
}

class SettingsReader {
 public:
  SettingsReader(std::string path, const Environment& environment)
      : path_(std::move(path)), environment_(environment) {}

  // `[snapshot]` with `idle = 60` is `snapshot_idle = 60`.
  void add_table(const toml::table& table, const std::string& prefix) {
    for (const auto& [key, value] : table) {
      const std::string name = prefix + replace_all(key.str(), "-", "_");
      if (prefix.empty() && value.is_table()) {
        add_table(*value.as_table(), name + "_");
        continue;
      }
      const std::string place = fmt::format("{}:{}", path_, key.source().begin.line);
      if (const auto added = add(name, value, place); !added) {
        result_.complaints.push_back(
            printable(fmt::format("{}: {} is ignored; {}", place, name, added.error().message)));
        result_.lacks_remote_setting |=
            name.starts_with("remote_") && !is_one_of(name, {"remote_timeout", "remote_pause"});
      }
    }
  }

  FileSettings finish() && { return std::move(result_); }

 private:
  Result<> add(const std::string& name, const toml::node& value, const std::string& place) {
    const Setting* setting = find_setting(name);
    if (setting == nullptr) return fail("there is no such setting. `cukiln config` lists them");
    if (setting->type == Setting::Type::momentary)
      return fail("it changes what is built, so only the variable {} sets it", setting->variable());
    std::string text(trim(TRY(text_of_setting(value, setting->type))));
    if (setting->type == Setting::Type::path && !text.empty()) {
      text = TRY(expand_path(text, environment_));
      if (!text.starts_with('/')) text = folder_of(path_) + "/" + text;
    }
    if (Settings trial; !text.empty()) TRY(setting->read(text, trial));
    if (!result_.values.emplace(name, GivenValue{std::move(text), place, true}).second)
      return fail("it is given twice");
    return {};
  }

  std::string path_;
  const Environment& environment_;
  FileSettings result_;
};

// toml++ quotes what it could not read, which may be part of a password.
std::string_view describe_toml_error(const toml::parse_error& error, std::string_view text) {
  std::string_view line;
  for (auto number = error.source().begin.line; number > 0; --number) line = take_line(text);
  return contains(line, "remote") || contains(line, "token") || contains(line, "key")
             ? "Is the value in quotes, and given once?"
             : error.description();
}

}  // namespace

FileSettings parse_settings(std::string_view text, const std::string& path,
                            const Environment& environment) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return {{}, {path + " is ignored; save it as UTF-8, not UTF-16"}, true};
  try {
    SettingsReader reader(path, environment);
    reader.add_table(toml::parse(text), "");
    return std::move(reader).finish();
  } catch (const toml::parse_error& error) {
    return {{},
            {printable(fmt::format("{}:{}: the file is ignored, since it is not TOML. {}", path,
                                   error.source().begin.line, describe_toml_error(error, text)))},
            contains(text, "remote")};
  }
}

// Every cache hit comes here, so an absent file costs one call.
FileSettings read_settings_files(const Environment& environment) {
  FileSettings all;
  const std::string home = environment.get("HOME");
  const auto add_file = [&](const std::string& path) {
    const auto text = open_file(path, O_RDONLY | O_NONBLOCK).and_then([&](const Descriptor& file) {
      return read_whole(file, path, largest_settings_file);
    });
    const FileSettings one =
        text ? parse_settings(*text, path, environment)
             : FileSettings{{}, {text.error().message + "; its settings are ignored"}, true};
    for (const auto& [key, value] : one.values) all.values[key] = value;
    all.lacks_remote_setting |= one.lacks_remote_setting;
    all.complaints.insert(all.complaints.end(), one.complaints.begin(), one.complaints.end());
  };
  if (const std::string chosen = environment.get(settings_file_variable); !chosen.empty()) {
    add_file(absolute_path(chosen));
    return all;
  }
  if (path_exists(machine_settings)) add_file(machine_settings);
  std::string folder = environment.get("XDG_CONFIG_HOME");
  if (!folder.starts_with('/')) folder = home.starts_with('/') ? home + "/.config" : "";
  if (const std::string path = folder + "/cukiln/settings.toml";
      !folder.empty() && path_exists(path)) {
    add_file(path);
  }
  return all;
}

}  // namespace cukiln
