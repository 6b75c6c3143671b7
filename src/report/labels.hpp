// What a span is called in a picture. Each text is shortened once.
#pragma once

#include "timeline/timeline.hpp"

namespace cukiln {

class Labels {
 public:
  explicit Labels(const TextTable& texts) : texts_(texts), short_ids_(texts.size()) {}

  // In short_texts().
  TextId of(const Span& span);
  [[nodiscard]] const TextTable& short_texts() const { return short_texts_; }

 private:
  const TextTable& texts_;
  TextTable short_texts_;
  std::vector<TextId> short_ids_;
};

// The texts that are worth their full length, costliest first, up to a total of 16 MiB.
std::vector<bool> texts_kept_in_full(const Timeline& timeline);

}  // namespace cukiln
