// What would shorten a compile, and by about how much. The estimates are in seconds of plain nvcc,
// which runs one stage after another.
#pragma once

#include "profile/nvcc/stage_probe.hpp"
#include "profile/profile.hpp"

namespace cukiln {

using Measurements = std::vector<StageMeasurement>;

std::vector<Advice> advise_on_architectures(const Measurements& stages);
std::vector<Advice> advise_on_calls(const Measurements& stages);
// Tries each suspect include's removal in the preprocessor and one front end.
std::vector<Advice> advise_on_includes(const ProbeSetting& setting, const Measurements& stages);

double untraced_seconds(const Measurements& stages);
// Whether a saving is large enough to mention.
bool is_worth_advice(double seconds, const Measurements& stages);
// The time that a front end spent in headers, in the trace's own terms.
double header_seconds(const StageMeasurement& front_end);
// The stages that make `stage`'s inputs, or that take its outputs.
bool feeds(const Stage& earlier, const Stage& later);

}  // namespace cukiln
