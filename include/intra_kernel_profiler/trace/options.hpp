#pragma once

#include <cstdint>

namespace intra_kernel_profiler::trace {

struct TraceWriteOptions {
  double scale = 1.0;  // Multiplies nanoseconds. Chrome's viewers expect 1e-3.
  bool emit_complete_events = true;
  bool group_by_smid = true;
  bool emit_summary_json = true;
  uint32_t summary_hist_bins = 128;
  bool summary_dump_by_block_warp = true;
  bool emit_block_region_distributions = false;
  uint32_t block_region_hist_bins = 128;
  uint32_t summary_topk_block_warp_per_region = 0;
  uint32_t block_region_topk_blocks = 0;
  uint32_t block_region_topk_regions_per_block = 0;
};

}  // namespace intra_kernel_profiler::trace
