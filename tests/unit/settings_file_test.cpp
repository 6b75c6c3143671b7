#include "api/settings_file.hpp"

#include "api/settings.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

FileSettings settings_in(std::string_view text) {
  return parse_settings(text, "/etc/s.toml", "/me");
}

TEST(SettingsFile, KeysBecomeVariables) {
  const FileSettings settings = settings_in(R"(
    dir = "~/störe"
    log = "logs/all"
    max-size = "20G"
    exact = true
    template_seconds = 0.25
    step_into = ["a/*", "b c"]
    [snapshot]
    idle = 60
  )");
  EXPECT_EQ(settings.complaints, Words{});
  EXPECT_EQ(settings.variables.assignments(),
            (Words{"CUKILN_DIR=/me/störe", "CUKILN_EXACT=1", "CUKILN_LOG=/etc/logs/all",
                   "CUKILN_MAX_SIZE=20G", "CUKILN_SNAPSHOT_IDLE=60", "CUKILN_STEP_INTO=a/*:b c",
                   "CUKILN_TEMPLATE_SECONDS=0.25"}));
}

RC_GTEST_PROP(SettingsFile, GivesOnlyValuesThatMakeSense, ()) {
  const FileSettings settings = settings_in(
      *rc::gen::scale(0.15, text_of({"jobs = ", "exact = ", "dir = ",      "libraries = ",
                                     "2\n",     "true\n",   "'x'\n",       "[",
                                     "]",       "{",        "}",           ".",
                                     "\"",      "\\",       "é",           "\xFF",
                                     "\x1b",    "\n",       "1979-05-27T", "="})));
  RC_ASSERT(read_settings(settings.variables).complaints.empty());
  for (const std::string& complaint : settings.complaints)
    RC_ASSERT(complaint.starts_with("/etc/s.toml") && !contains(complaint, "\x1b"));
}

}  // namespace
}  // namespace cukiln
