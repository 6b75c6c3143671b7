#include "timeline/flame_graph.hpp"

#include <algorithm>

namespace cukiln {

Track flame_graph(const Timeline& timeline) {
  std::vector<Span> nodes(1);  // The first is the root. Each comes after its parent.
  std::unordered_map<std::uint64_t, std::uint32_t> by_path;
  for (const Track& track : timeline.tracks) {
    std::vector<std::uint32_t> node_of;
    for (const Span& span : track.spans) {
      const std::uint32_t parent = span.parent == no_parent ? 0 : node_of[span.parent];
      if (!is_work(span.kind) && span.kind != SpanKind::rest) {
        node_of.push_back(parent);
        continue;
      }
      const auto [entry, is_new] =
          by_path.try_emplace(std::uint64_t{parent} << 32U | span.subject(), nodes.size());
      if (is_new) {
        nodes.push_back({.name = span.name,
                         .detail = span.detail,
                         .kind = span.kind,
                         .sampled = span.sampled,
                         .parent = parent});
      }
      Nanoseconds& duration = nodes[entry->second].duration;
      duration = std::min(duration + span.self, longest_time);
      node_of.push_back(entry->second);
    }
  }
  std::vector<std::vector<std::uint32_t>> children(nodes.size());
  for (auto i = static_cast<std::uint32_t>(nodes.size() - 1); i > 0; --i) {
    Nanoseconds& duration = nodes[nodes[i].parent].duration;
    duration = std::min(duration + nodes[i].duration, longest_time);
    children[nodes[i].parent].push_back(i);
  }

  Track graph{"", "all work"};
  std::vector<std::uint32_t> placed(nodes.size(), no_parent);
  for (std::vector<std::uint32_t> waiting{0}; !waiting.empty();) {
    const std::uint32_t node = waiting.back();
    waiting.pop_back();
    if (node != 0) {
      placed[node] = static_cast<std::uint32_t>(graph.spans.size());
      graph.spans.emplace_back(nodes[node]).parent = placed[nodes[node].parent];
    }
    std::stable_sort(children[node].begin(), children[node].end(), [&](auto left, auto right) {
      return nodes[left].duration < nodes[right].duration;
    });
    waiting.insert(waiting.end(), children[node].begin(), children[node].end());
  }
  lay_out(graph.spans, 0);
  return graph;
}

}  // namespace cukiln
