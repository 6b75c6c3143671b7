#include "remote/remote_settings.hpp"

#include "base/file.hpp"

namespace cukiln {
namespace {

constexpr double longest_setting_seconds = 86400;

bool is_visible_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < '\x7f'; });
}

std::string without_percent_escapes(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      result += static_cast<char>(byte);
      at += 2;
    } else {
      result += text[at];
    }
  }
  return result;
}

Result<> read_address(std::string_view url, RemoteSettings& settings) {
  const std::size_t separator = url.find("://");
  const std::string_view scheme = url.substr(0, separator);
  if (is_one_of(scheme, {"rediss", "valkeys"}))
    return fail("Valkey over TLS is not supported; use a tunnel such as stunnel, or https://");
  if (separator == std::string_view::npos ||
      !is_one_of(scheme, {"http", "https", "redis", "valkey"})) {
    return fail("give an address that starts with http://, https:// or redis://");
  }
  url.remove_prefix(separator + 3);
  // The last '@', so that no part of a password with a '/' or '@' is taken for the host.
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(url.find(':'), at);
    if (const std::size_t slash = url.find('/');
        slash < at && (slash < colon || url.starts_with('[') ||
                       parse_number<unsigned>(url.substr(colon + 1, slash - colon - 1))))
      return fail(
          "it can be read in two ways; write '@' in a path as %40, and '/' in a password as %2F");
    settings.user = without_percent_escapes(url.substr(0, colon));
    if (colon < at)
      settings.password = without_percent_escapes(url.substr(colon + 1, at - colon - 1));
    url.remove_prefix(at + 1);
  }
  if (!is_visible_ascii(url) || url.find_first_of("?#\\") != std::string_view::npos)
    return fail(
        "its host and path may have no space, '?' or '#'; a token goes in CUKILN_REMOTE_TOKEN");
  while (url.ends_with('/')) url.remove_suffix(1);
  const std::string_view host = url.substr(0, url.find('/'));
  const std::size_t colon = host.ends_with(']') ? std::string_view::npos : host.rfind(':');
  if (host.empty() || colon == 0) return fail("it names no host");
  if (colon != std::string_view::npos && !parse_number<std::uint16_t>(host.substr(colon + 1)))
    return fail("its port is not a number up to 65535");
  settings.host = host;
  settings.path = url.substr(host.size());
  settings.scheme = scheme == "valkey" ? "redis" : scheme;
  if (settings.scheme != "redis") return {};
  if (!settings.path.empty() && !parse_number<unsigned>(settings.path.substr(1)))
    return fail("the path of a redis:// address is the number of a database, such as /0");
  // As redis-cli reads redis://PASSWORD@host.
  if (settings.password.empty() && settings.token.empty()) settings.password.swap(settings.user);
  return {};
}

}  // namespace

RemoteSettings read_remote_settings(const Environment& environment, Words& complaints) {
  const auto value = [&](const char* name) { return std::string(trim(environment.get(name))); };
  const auto file = [&](const char* name) {
    return value(name).empty() ? "" : absolute_path(value(name));
  };
  RemoteSettings settings;
  const std::string url = value("CUKILN_REMOTE");
  if (url.empty()) return settings;
  settings.token = value("CUKILN_REMOTE_TOKEN");
  auto usable = read_address(url, settings);
  if (!is_visible_ascii(settings.token))
    usable = fail("CUKILN_REMOTE_TOKEN has a space or a control character");
  settings.team_key = value("CUKILN_REMOTE_KEY");
  settings.team_key_file = file("CUKILN_REMOTE_KEY_FILE");
  // As when a CI job lacks a secret. It must not start to take unsigned entries.
  for (const char* name : {"CUKILN_REMOTE_KEY", "CUKILN_REMOTE_KEY_FILE"}) {
    if (environment.find(name) && settings.team_key.empty() && settings.team_key_file.empty())
      usable = fail("{} is empty; give the team key, or unset it", name);
  }
  if (!usable) {
    complaints.push_back("CUKILN_REMOTE is ignored: " + usable.error().message);
    return {};
  }
  settings.certificates_file = file("CUKILN_REMOTE_CA");

  const std::string read_only = value("CUKILN_REMOTE_READ_ONLY");
  settings.read_only = !read_only.empty() && parse_switch(read_only).value_or(true);
  if (settings.read_only && !parse_switch(read_only))
    complaints.push_back(
        fmt::format("CUKILN_REMOTE_READ_ONLY={} is taken as 1; give 1 or 0", read_only));

  const auto read_seconds = [&](const char* name, double& seconds, double least) {
    if (value(name).empty()) return;
    const double given = parse_number<double>(value(name)).value_or(-1);
    if (given >= least && given <= longest_setting_seconds) {
      seconds = given;
    } else {
      complaints.push_back(fmt::format("{}={} is ignored; give seconds from {} to {}", name,
                                       value(name), least, longest_setting_seconds));
    }
  };
  read_seconds("CUKILN_REMOTE_TIMEOUT", settings.timeout_seconds, 0.01);
  read_seconds("CUKILN_REMOTE_PAUSE", settings.pause_seconds, 0);
  return settings;
}

}  // namespace cukiln
