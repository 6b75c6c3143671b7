#include "timeline/coverage.hpp"

#include <algorithm>

namespace cukiln {

Coverage coverage_of(const std::vector<Track>& tracks) {
  struct Edge {
    Nanoseconds time;
    int change;
    bool entity;
    bool sampled;
    bool overhead;
  };
  std::vector<Edge> edges;
  for (const Track& track : tracks) {
    for_each_stretch(track.spans, [&](std::size_t index, Nanoseconds begin, Nanoseconds end) {
      const Span& span = track.spans[index];
      if (!is_work(span.kind)) return;
      const bool entity = is_entity(span.kind);
      const bool overhead = span.kind == SpanKind::overhead;
      edges.push_back({begin, 1, entity, entity && span.sampled, overhead});
      edges.push_back({end, -1, entity, entity && span.sampled, overhead});
    });
  }
  std::stable_sort(edges.begin(), edges.end(),
                   [](const Edge& left, const Edge& right) { return left.time < right.time; });

  Coverage coverage;
  int working = 0;
  int entities = 0;
  int sampled = 0;
  int overheads = 0;
  Nanoseconds now = 0;
  for (const Edge& edge : edges) {
    if (working > 0) {
      const double seconds = to_seconds(edge.time - now);
      coverage.named += seconds;
      // The compile does not wait for cukiln's own work while a compiler is running.
      const int sharers = std::max(working - overheads, 1);
      coverage.entity += seconds * entities / sharers;
      coverage.sampled += seconds * sampled / sharers;
      coverage.parallel += seconds * (working - 1);
    }
    now = edge.time;
    working += edge.change;
    entities += edge.entity ? edge.change : 0;
    sampled += edge.sampled ? edge.change : 0;
    overheads += edge.overhead ? edge.change : 0;
  }
  return coverage;
}

}  // namespace cukiln
