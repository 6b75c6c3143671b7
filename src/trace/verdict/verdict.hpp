// What each kernel waits for. docs/trace-verdict.md lists the fields.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"

namespace cukiln {

// As "file" and "line", if it is known.
void add_place(Json& json, const trace::Trace& trace, trace::SourceLine place);

// One for each of launch_groups, in their order.
Json verdicts_of(const trace::Trace& trace);

}  // namespace cukiln
