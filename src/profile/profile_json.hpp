// The profile as versioned JSON. docs/profile.md lists its fields.
#pragma once

#include "base/result.hpp"
#include "profile/profile.hpp"

namespace cukiln {

constexpr int profile_version = 1;

// Without `with_tables`, only what reading it again needs.
std::string profile_to_json(const Profile& profile, bool with_tables = true);

bool is_profile_json(std::string_view text);
// One that has rows but no timeline, as a script may write, becomes a list of those rows.
Result<Profile> profile_from_json(std::string_view text);

}  // namespace cukiln
