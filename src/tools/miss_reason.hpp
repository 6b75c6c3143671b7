// Why a request has no entry at all: how it differs from the last one for the same inputs.
#pragma once

#include "engine/serve.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

// Also remembers this request for the next comparison.
std::string explain_new_request(const Store& store, const Request& request,
                                const Settings& settings, const NvccArguments& arguments);

}  // namespace cukiln
