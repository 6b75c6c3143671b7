#include "trace/gaps.hpp"

#include <cukiln/trace/distribution.hpp>

#include <map>

namespace cukiln {

Gaps find_gaps(const trace::Trace& trace) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::int64_t>> by_pair;
  for (const trace::Warp& warp : trace.warps) {
    std::vector<const trace::Span*> open;
    for (const trace::Span& span : warp.spans) {
      const trace::Region& region = trace.regions[span.region];
      if (region.kind != trace::Kind::span) continue;
      const trace::Span* before = nullptr;
      for (; !open.empty() && open.back()->end() <= span.start; open.pop_back())
        before = open.back();
      // Between two samples lie the spans that were left out.
      if (before != nullptr && region.unsampled == 0 &&
          trace.regions[before->region].unsampled == 0)
        by_pair[{before->region, span.region}].push_back(span.start - before->end());
      open.push_back(&span);
    }
  }
  std::vector<Json> pairs;
  std::optional<std::int64_t> shortest;
  for (auto& [regions, lengths] : by_pair) {
    const trace::Distribution all(std::move(lengths));
    const trace::Moments& moments = all.moments();
    shortest = std::min(shortest.value_or(INT64_MAX), all.percentile(50));
    pairs.push_back({{"after", trace.regions[regions.first].name},
                     {"before", trace.regions[regions.second].name},
                     {"count", moments.count},
                     {"total_ns", std::round(moments.mean * static_cast<double>(moments.count))},
                     {"p50_ns", all.percentile(50)},
                     {"max_ns", moments.most}});
  }
  std::stable_sort(pairs.begin(), pairs.end(), [](const Json& left, const Json& right) {
    return left["total_ns"] > right["total_ns"];
  });
  return {std::move(pairs), shortest};
}

}  // namespace cukiln
