// The interface of intra-kernel-profiler 0.1.0, over cukiln's recorder; see docs/trace-ikp.md.
#pragma once

#include <intra_kernel_profiler/nvbit/markers.cuh>
#include <intra_kernel_profiler/trace/trace.cuh>
#include <intra_kernel_profiler/version.hpp>
