// All active lanes follow the recorder, so that any of them can record. Only the lowest evaluates
// an argument that has an effect or reads memory.
#pragma once

#include <intra_kernel_profiler/trace/device_ctx.cuh>

namespace intra_kernel_profiler::trace::detail {

__host__ __device__ constexpr bool may_read_memory(const char* expression) {
  for (; *expression != 0; ++expression) {
    if (*expression == '[' || *expression == '*' || (*expression == '-' && expression[1] == '>'))
      return true;
  }
  return false;
}

template <bool Value>
struct Truth {
  static constexpr bool value = Value;
};

}  // namespace intra_kernel_profiler::trace::detail

// The front end takes the comma expression for a constant unless `value` has an effect.
#define CUKILN_IKP_IS_PLAIN(value_)                            \
  ::intra_kernel_profiler::trace::detail::Truth<(              \
      __builtin_constant_p(value_) ||                          \
      (__builtin_constant_p((static_cast<void>(value_), 1)) && \
       !::intra_kernel_profiler::trace::detail::may_read_memory(#value_)))>::value
#define CUKILN_IKP_IS_LOWEST(lanes) \
  (::cukiln::trace::gpu::lane() == ::cukiln::trace::gpu::lowest(lanes))
#define CUKILN_IKP_EVALUATE(lanes, value)                                    \
  (CUKILN_IKP_IS_PLAIN(value) ? (uint16_t)(value)                            \
                              : (uint16_t)::cukiln::trace::gpu::from_lowest( \
                                    lanes, CUKILN_IKP_IS_LOWEST(lanes) ? (uint16_t)(value) : 0))

#define IKP_TRACE_CTX_TYPE(cap, warps_per_block) \
  ::intra_kernel_profiler::trace::WarpContext<(cap), (warps_per_block)>
#define IKP_TRACE_CTX_INIT(ctx) (ctx).init()
#define IKP_TRACE_CTX_FLUSH(ctx, gbuf) (ctx).flush(gbuf)

#define IKP_TRACE_REC(ctx, gbuf, id, type)                                                     \
  do {                                                                                         \
    const unsigned cukiln_lanes = ::cukiln::trace::gpu::active_lanes();                        \
    (ctx).template record<(__builtin_constant_p(id) ? (uint16_t)(id) : -1)>(                   \
        gbuf, CUKILN_IKP_EVALUATE(cukiln_lanes, id), CUKILN_IKP_EVALUATE(cukiln_lanes, type)); \
  } while (false)

#define IKP_TRACE_REC_B(ctx, gbuf, id) IKP_TRACE_REC(ctx, gbuf, id, 0)
#define IKP_TRACE_REC_E(ctx, gbuf, id) IKP_TRACE_REC(ctx, gbuf, id, 1)
#define IKP_TRACE_REC_M(ctx, gbuf, id) IKP_TRACE_REC(ctx, gbuf, id, 2)

#define IKP_TRACE_REC_IF(ctx, gbuf, id, type, cond)                                              \
  do {                                                                                           \
    const unsigned cukiln_voters = ::cukiln::trace::gpu::active_lanes();                         \
    if (::cukiln::trace::gpu::any(cukiln_voters, CUKILN_IKP_IS_LOWEST(cukiln_voters) && (cond))) \
      IKP_TRACE_REC(ctx, gbuf, id, type);                                                        \
  } while (false)
