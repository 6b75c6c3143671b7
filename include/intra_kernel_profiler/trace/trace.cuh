#pragma once

#include <intra_kernel_profiler/trace/device_ctx.cuh>
#include <intra_kernel_profiler/trace/event.cuh>
#include <intra_kernel_profiler/trace/host_session.hpp>
#include <intra_kernel_profiler/trace/macros.cuh>
