#include "settings/files.hpp"

#include "generators.hpp"
#include "settings/table.hpp"

namespace cukiln {
namespace {

FileSettings settings_in(std::string_view text) {
  return parse_settings(text, "/etc/s.toml", Environment::from({"HOME=/me", "FAST=/ssd"}));
}

Environment variables_of(const FileSettings& file) {
  Settings settings;
  settings.given = file.values;
  return settings.variables_from_files();
}

TEST(SettingsFile, KeysBecomeVariables) {
  const FileSettings settings = settings_in(R"(
    dir = "~/störe"
    log = "logs/all"
    nvcc = "${FAST}/cuda$/$FAST"
    max-size = "20G"
    exact = true
    template_seconds = 0.25
    step_into = ["a/*", "b c"]
    [snapshot]
    idle = 60
  )");
  EXPECT_EQ(settings.complaints, Words{});
  EXPECT_EQ(variables_of(settings).assignments(),
            (Words{"CUKILN_DIR=/me/störe", "CUKILN_EXACT=1", "CUKILN_LOG=/etc/logs/all",
                   "CUKILN_MAX_SIZE=20G", "CUKILN_NVCC=/ssd/cuda$//ssd", "CUKILN_SNAPSHOT_IDLE=60",
                   "CUKILN_STEP_INTO=a/*:b c", "CUKILN_TEMPLATE_SECONDS=0.25"}));
}

TEST(Settings, EachDefaultCanBeRead) {
  for (const Setting& setting : all_settings()) {
    Settings settings;
    const bool is_a_value = !setting.default_value.empty() && !contains(setting.default_value, " ");
    EXPECT_TRUE(!is_a_value || setting.read(setting.default_value, settings)) << setting.key;
    EXPECT_EQ(find_setting(setting.key), &setting);
  }
}

RC_GTEST_PROP(SettingsFile, GivesOnlyValuesThatMakeSense, ()) {
  const FileSettings settings = settings_in(
      *rc::gen::scale(0.15, text_of({"jobs = ", "exact = ", "dir = ",      "libraries = ",
                                     "2\n",     "true\n",   "'x'\n",       "[",
                                     "]",       "{",        "}",           ".",
                                     "\"",      "\\",       "é",           "\xFF",
                                     "\x1b",    "\n",       "1979-05-27T", "="})));
  Environment variables = variables_of(settings);
  variables.set(settings_file_variable, "/dev/null");
  RC_ASSERT(read_settings(variables).complaints.empty());
  for (const std::string& complaint : settings.complaints)
    RC_ASSERT(complaint.starts_with("/etc/s.toml") && !contains(complaint, "\x1b"));
}

}  // namespace
}  // namespace cukiln
