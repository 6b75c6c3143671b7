#include "timeline/coverage.hpp"

#include <algorithm>

namespace cukiln {

Coverage coverage_of(const std::vector<Track>& tracks) {
  struct Edge {
    Nanoseconds time;
    int change;
    bool entity;
    bool sampled;
  };
  std::vector<Edge> edges;
  for (const Track& track : tracks) {
    for_each_stretch(track.spans, [&](std::size_t index, Nanoseconds begin, Nanoseconds end) {
      const Span& span = track.spans[index];
      if (!is_work(span.kind)) return;
      const bool entity = is_entity(span.kind);
      edges.push_back({begin, 1, entity, entity && span.sampled});
      edges.push_back({end, -1, entity, entity && span.sampled});
    });
  }
  std::stable_sort(edges.begin(), edges.end(),
                   [](const Edge& left, const Edge& right) { return left.time < right.time; });

  Coverage coverage;
  int working = 0;
  int entities = 0;
  int sampled = 0;
  Nanoseconds now = 0;
  for (const Edge& edge : edges) {
    if (working > 0) {
      const double seconds = to_seconds(edge.time - now);
      coverage.named += seconds;
      coverage.entity += seconds * entities / working;
      coverage.sampled += seconds * sampled / working;
      coverage.parallel += seconds * (working - 1);
    }
    now = edge.time;
    working += edge.change;
    entities += edge.entity ? edge.change : 0;
    sampled += edge.sampled ? edge.change : 0;
  }
  return coverage;
}

}  // namespace cukiln
