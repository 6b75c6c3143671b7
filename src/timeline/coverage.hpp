// How a timeline's wall time divides. An instant is shared evenly among the tracks that work in it,
// and is cukiln's own only if no other does.
#pragma once

#include "timeline/timeline.hpp"

namespace cukiln {

struct Coverage {
  double named = 0;     // Some track works.
  double entity = 0;    // The part of that in a header, template, function or pass.
  double sampled = 0;   // The part of that which is known from samples.
  double parallel = 0;  // What the tracks' work adds up to beyond `named`.
};

Coverage coverage_of(const std::vector<Track>& tracks);

}  // namespace cukiln
