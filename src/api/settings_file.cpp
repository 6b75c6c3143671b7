#include "api/settings_file.hpp"

#define TOML_ENABLE_FORMATTERS 0
// Some of its assertions fail on bad input, which it goes on to refuse.
#define TOML_ASSERT(expression) static_cast<void>(0)
#include <toml++/toml.h>

#include <array>

#include "api/settings.hpp"

namespace cukiln {
namespace {

constexpr const char* machine_settings = "/etc/cukiln/settings.toml";
// This also bounds how deep toml++ recurses for a dotted key.
constexpr std::size_t largest_settings_file = std::size_t{16} << 10U;

enum class SettingKind : std::uint8_t { plain, path, patterns, secret };

struct SettingKey {
  std::string_view name;
  SettingKind kind = SettingKind::plain;
};

// One line for each variable that a file may set.
constexpr auto setting_keys = std::to_array<SettingKey>({
    {"debug"},
    {"debug_memory"},
    {"debug_progress"},
    {"debug_stack"},
    {"dir", SettingKind::path},
    {"disable"},
    {"exact"},
    {"jobs"},
    {"libraries", SettingKind::patterns},
    {"log", SettingKind::path},
    {"max_size"},
    {"nvcc", SettingKind::path},
    {"plumbing", SettingKind::patterns},
    {"remote", SettingKind::secret},
    {"remote_ca", SettingKind::path},
    {"remote_key", SettingKind::secret},
    {"remote_key_file", SettingKind::path},
    {"remote_pause"},
    {"remote_read_only"},
    {"remote_timeout"},
    {"remote_token", SettingKind::secret},
    {"shared_calls"},
    {"snapshot_idle"},
    {"snapshot_memory"},
    {"step_into", SettingKind::patterns},
    {"step_into_all"},
    {"template_seconds"},
    {"tileiras", SettingKind::path},
    {"verify"},
});

std::string variable_for_key(std::string_view key) {
  std::string name = "CUKILN_";
  for (const char c : key) name += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name;
}

Result<std::string> text_of_setting(const toml::node& value, SettingKind kind) {
  if (const auto* text = value.as_string()) {
    if (text->get().find('\0') != std::string::npos) return fail("it holds a NUL");
    return text->get();
  }
  if (kind == SettingKind::path) return fail("give a path in quotes");
  if (kind == SettingKind::patterns) {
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
  SettingsReader(std::string path, std::string home)
      : path_(std::move(path)), home_(std::move(home)) {}

  // `[snapshot]` with `idle = 60` is `snapshot_idle = 60`.
  void add_table(const toml::table& table, const std::string& prefix) {
    for (const auto& [key, value] : table) {
      const std::string name = prefix + replace_all(key.str(), "-", "_");
      if (prefix.empty() && value.is_table()) {
        add_table(*value.as_table(), name + "_");
        continue;
      }
      const std::string place = fmt::format("{}:{}: {}", path_, key.source().begin.line, name);
      if (const auto added = add(name, value, place); !added) {
        complain(fmt::format("{} is ignored; {}", place, added.error().message));
        result_.lacks_remote_setting |= name.starts_with("remote_");
      }
    }
  }

  // read_settings knows which values it would ignore, and its complaints start with the variable.
  FileSettings finish() && {
    for (const std::string& complaint : read_settings(result_.variables).complaints) {
      const auto place = places_.find(complaint.substr(0, complaint.find_first_of("= ")));
      if (place == places_.end() || !contains(complaint, " is ignored")) continue;
      result_.variables.unset(place->first);
      complain(place->second + complaint.substr(place->first.size()));
    }
    return std::move(result_);
  }

 private:
  Result<> add(const std::string& name, const toml::node& value, const std::string& place) {
    const auto* key = std::find_if(setting_keys.begin(), setting_keys.end(),
                                   [&](const SettingKey& known) { return known.name == name; });
    if (key == setting_keys.end())
      return fail(
          "there is no such setting. A key is a variable's name in lower case, without CUKILN_");
    std::string text = TRY(text_of_setting(value, key->kind));
    if (key->kind == SettingKind::path && text.starts_with("~/")) {
      if (home_.empty()) return fail("HOME is not set");
      text.replace(0, 1, home_);
    } else if (key->kind == SettingKind::path && !text.empty() && !text.starts_with('/')) {
      text = folder_of(path_) + "/" + text;
    }
    const std::string variable = variable_for_key(name);
    if (!places_.emplace(variable, place).second) return fail("it is given twice");
    result_.variables.set(variable, std::move(text));
    return {};
  }

  void complain(std::string_view text) { result_.complaints.push_back(printable(text)); }

  std::string path_;
  std::string home_;
  std::map<std::string, std::string> places_;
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

std::string own_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

FileSettings parse_settings(std::string_view text, const std::string& path,
                            const std::string& home) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return {{}, {path + " is ignored; save it as UTF-8, not UTF-16"}, true};
  try {
    SettingsReader reader(path, home);
    reader.add_table(toml::parse(text), "");
    return std::move(reader).finish();
  } catch (const toml::parse_error& error) {
    return {{},
            {printable(fmt::format("{}:{}: the file is ignored, since it is not TOML. {}", path,
                                   error.source().begin.line, describe_toml_error(error, text)))},
            contains(text, "remote")};
  }
}

bool holds_a_secret(std::string_view variable) {
  return std::any_of(setting_keys.begin(), setting_keys.end(), [&](const SettingKey& key) {
    return key.kind == SettingKind::secret && variable_for_key(key.name) == variable;
  });
}

// Every cache hit comes here, so the environment is not copied, and an absent file costs one call.
FileSettings read_settings_files() {
  FileSettings all;
  const std::string home = own_variable("HOME");
  const auto add_file = [&](const std::string& path) {
    const auto text = open_file(path, O_RDONLY | O_NONBLOCK).and_then([&](const Descriptor& file) {
      return read_whole(file, path, largest_settings_file);
    });
    const FileSettings one =
        text ? parse_settings(*text, path, home)
             : FileSettings{{}, {text.error().message + "; its settings are ignored"}, true};
    for (const auto& [name, value] : one.variables.variables()) {
      if (std::getenv(name.c_str()) == nullptr) all.variables.set(name, value);
    }
    all.lacks_remote_setting |= one.lacks_remote_setting;
    all.complaints.insert(all.complaints.end(), one.complaints.begin(), one.complaints.end());
  };
  if (const std::string chosen = own_variable(settings_file_variable); !chosen.empty()) {
    add_file(absolute_path(chosen));
    return all;
  }
  if (path_exists(machine_settings)) add_file(machine_settings);
  std::string folder = own_variable("XDG_CONFIG_HOME");
  if (!folder.starts_with('/')) folder = home.starts_with('/') ? home + "/.config" : "";
  if (const std::string path = folder + "/cukiln/settings.toml";
      !folder.empty() && path_exists(path)) {
    add_file(path);
  }
  return all;
}

}  // namespace cukiln
