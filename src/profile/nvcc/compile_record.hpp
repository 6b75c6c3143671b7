// The stages of one compile, made into a profile.
#pragma once

#include "profile/nvcc/stage_probe.hpp"
#include "profile/profile.hpp"

namespace cukiln {

// Such as compute_90 or sm_90; "" for the host's stages.
std::string target_of(const Stage& stage);

// `around` names the time before the first stage and after the last.
Profile profile_of_stages(const std::string& file, Nanoseconds began, Nanoseconds ended,
                          const std::vector<StageMeasurement>& stages, std::string_view around);

// Drops the spans that are shorter than `shortest`, whose time goes to the span around them.
void drop_short_spans(Timeline& timeline, Nanoseconds shortest);

}  // namespace cukiln
