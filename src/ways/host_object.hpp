// The host object is compiled around an empty fat binary, so that it neither waits for the device's
// code nor changes with it.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way empty_fat_binary_way;
// Puts the real fat binary in, if the stage has it as an input, and gives exported names that hold
// a lasting module id one of their own.
extern const Way finished_object_way;

// Where the real fat binary's text waits while the empty one has its place.
inline std::string real_fat_binary_file(const std::string& path) { return path + ".real"; }

}  // namespace cukiln
