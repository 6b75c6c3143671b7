// Ways that rest on habits of NVIDIA's programs, which no document promises, test each program the
// first time that a store meets it.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

// Names a program by its file, however the path to it is spelled.
Result<Digest> program_identity(const Means& means, const std::string& program);

// It gets the stage with each of its files in a new folder, and findings of its own. An error is
// trouble of the moment; a result lasts, and has a message if the way does not work.
using ToolTest = Result<Products> (*)(const StageJob& probe);

// Nothing if the test has yet to run.
std::optional<Result<>> find_verdict(const Means& means, const Digest& key);
Result<> test_once(const StageJob& job, const Digest& key, ToolTest test);

}  // namespace cukiln
