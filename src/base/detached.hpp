// Work that goes on after the compile that started it, and that no build waits for.
#pragma once

#include "base/process.hpp"

namespace cukiln {

// The program finds `first` and `second` as these. It is nobody's child, and prints nowhere.
constexpr int first_handed_descriptor = 3;
constexpr int second_handed_descriptor = 4;
Result<> start_detached(Command command, const Descriptor& first, const Descriptor& second);

// For that program to call first: a build may be waiting for the end of a pipe that it passed on.
void close_inherited_descriptors();
// It then takes only the processor time that nothing else wants.
void yield_to_other_work();

}  // namespace cukiln
