// Ways that rest on habits of NVIDIA's programs, which no document promises, test each program the
// first time that a store meets it.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

// Names a program by its file, however the path to it is spelled.
Result<Digest> program_identity(const Means& means, const std::string& program);

// The stage, with each of its files in a new folder.
Result<Stage> in_folder_of_its_own(const StageJob& job);

// An error from a test is trouble of the moment; a result lasts. It has a message if the way does
// not work.
Result<> verdict_of(const Result<Products>& tested);

}  // namespace cukiln
