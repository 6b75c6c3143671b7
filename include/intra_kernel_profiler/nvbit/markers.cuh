// Marks for an NVBit tool. The functions that they call come from that tool's own source.
#pragma once

#include <stdint.h>

#ifdef IKP_ENABLE_NVBIT_MARKERS

#define CUKILN_IKP_REGIONS(apply, action)                                              \
  apply(action, 1) apply(action, 2) apply(action, 3) apply(action, 4) apply(action, 5) \
      apply(action, 6)
#define CUKILN_IKP_DECLARE(action, number) \
  extern "C" __device__ __noinline__ void ikp_nvbit_region_##action##_##number();
#define CUKILN_IKP_CALL(action, number) \
  if (cukiln_region == (number)) ikp_nvbit_region_##action##_##number();

CUKILN_IKP_DECLARE(push, 0)
CUKILN_IKP_DECLARE(pop, 0)
CUKILN_IKP_REGIONS(CUKILN_IKP_DECLARE, push)
CUKILN_IKP_REGIONS(CUKILN_IKP_DECLARE, pop)

#define IKP_NVBIT_LANEID() \
  ((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32U)
#define IKP_NVBIT_LEADER_LANE() (__ffs(static_cast<int>(__activemask())) - 1)

#define CUKILN_IKP_MARK(action, id)                                             \
  do {                                                                          \
    if (static_cast<int>(IKP_NVBIT_LANEID()) != IKP_NVBIT_LEADER_LANE()) break; \
    const auto cukiln_region = static_cast<uint32_t>(id);                       \
    CUKILN_IKP_REGIONS(CUKILN_IKP_CALL, action)                                 \
  } while (false)

#else

#define CUKILN_IKP_MARK(action, id) static_cast<void>(id)

#endif

#define IKP_NVBIT_BEGIN(id) CUKILN_IKP_MARK(push, id)
#define IKP_NVBIT_END(id) CUKILN_IKP_MARK(pop, id)
