// Which ways each kind of stage takes.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

Result<Messages> run_stage(const StageJob& job);

// Each once.
std::span<const Way* const> ways_with_idle_work();

}  // namespace cukiln
