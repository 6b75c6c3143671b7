// A stage's command run as it stands, and any stage run through the store.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way planned_way;
extern const Way stored_way;

// A front end starts before its module id exists, and waits when it opens it.
Result<Products> run_as_planned(const StageJob& job, Environment variables = {});

// Takes the outputs from the store, or has `run` make them in place and stores them.
Result<Products> run_through_store(const StageJob& job,
                                   const std::function<Result<Products>()>& run);

}  // namespace cukiln
