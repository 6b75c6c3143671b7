#include "report/labels.hpp"

#include <numeric>

#include "profile/views.hpp"

namespace cukiln {

TextId Labels::of(const Span& span) {
  constexpr std::size_t width = 120;
  TextId& id = short_ids_[span.subject()];
  if (id == 0) id = short_texts_.add(readable_name(texts_[span.subject()], span.kind, width));
  return id;
}

std::vector<bool> texts_kept_in_full(const Timeline& timeline) {
  std::vector<Nanoseconds> longest(timeline.texts.size());
  for (const Track& track : timeline.tracks) {
    for (const Span& span : track.spans) {
      for (const TextId id : {span.name, span.detail})
        longest[id] = std::max(longest[id], span.duration);
    }
  }
  std::vector<TextId> order(longest.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](TextId left, TextId right) { return longest[left] > longest[right]; });
  std::vector<bool> kept(longest.size());
  std::size_t room = std::size_t{16} << 20U;
  for (const TextId id : order) {
    const std::size_t size = timeline.texts[id].size();
    kept[id] = size <= room;
    room -= kept[id] ? size : 0;
  }
  return kept;
}

}  // namespace cukiln
