#include "remote/carried.hpp"

#include "remote/roots.hpp"

namespace cukiln {

template <class Predicate>
void Pins::pin_if(const Predicate& applies, const std::string& reason) {
  for (std::size_t root = 0; root < roots_.size(); ++root) {
    if (std::none_of(pins_.begin(), pins_.end(),
                     [&](const Pin& pin) { return pin.root == root; }) &&
        applies(roots_[root])) {
      pins_.push_back({root, roots_[root], reason});
    }
  }
}

void Pins::pin_all(const std::string& reason) {
  pin_if([](const std::string&) { return true; }, reason);
}

void Pins::pin_mentioned(std::string_view bytes, const std::string& reason) {
  pin_if([&](const std::string& root) { return mentions(bytes, root); }, reason);
}

void Pins::pin_mentioned_in_source(std::string_view text, const std::string& reason) {
  pin_if([&](const std::string& root) { return source_mentions(text, root); }, reason);
}

}  // namespace cukiln
