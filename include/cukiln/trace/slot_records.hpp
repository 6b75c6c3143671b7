// One slot's words as records with whole cycle counts.
#pragma once

#include <cmath>
#include <cstring>

#include <cukiln/trace/model.hpp>

namespace cukiln::trace::detail {

using layout::U32;
using layout::U64;

template <class Plain>
Plain read_at(const char* bytes) {
  Plain value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

struct Record {
  U64 begin = 0;
  U64 end = 0;
  U32 site = 0;
  U32 value = 0;
  bool has_value = false;
  bool has_epochs = false;
};

inline bool has_finished(const layout::SlotHeader& header) {
  return header.finish.nanoseconds != 0;
}

// The spans that a site would have stored with room enough.
inline U64 stored_at(const layout::SlotHeader& header, U32 site) {
  const U64 one_in = std::max(header.identity.one_in, 1U);
  const layout::Tally& tally = header.tallies[site];
  const bool is_role = layout::kind_of(tally.tag) == Kind::role;
  return is_role ? 0 : (tally.count + one_in - 1) / one_in;
}

inline U64 words_needed(const layout::SlotHeader& header) {
  if (header.identity.one_in == 0) return layout::smallest_capacity;
  U64 words = header.extra_words;
  for (U32 site = 1; site <= layout::numbered_site; ++site) {
    words += stored_at(header, site) * (1 + (layout::has_value(header.tallies[site].tag) ? 1 : 0) +
                                        (header.identity.is_careful != 0 ? 1 : 0));
  }
  return words;
}

class SlotRecords {
 public:
  // Of `capacity` words, those past `readable` are known to be empty.
  SlotRecords(const layout::SlotHeader& header, const char* words, U32 readable, U32 capacity)
      : header_(header),
        has_wrapped_(header.identity.is_ring != 0 && words_needed(header) > capacity) {
    read(words, readable, has_wrapped_ && readable == capacity ? header.cursor % capacity : 0);
    const bool is_long =
        has_finished(header) && header.finish.cycles - header.start.cycles >= epoch - tick;
    if (is_long && header.identity.is_careful == 0 && header.strays == 0) {
      place_by_order();
    } else {
      place_after_start();
      is_uncertain_ = is_long && header.identity.is_careful == 0;
    }
  }

  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  // Some times may be out by whole turns of the lower half of the cycle counter.
  [[nodiscard]] bool is_uncertain() const { return is_uncertain_; }

 private:
  static constexpr U64 epoch = U64{1} << 32U;
  static constexpr U64 tick = U64{1} << layout::tick_bits;

  static U64 forward(U64 from, U64 low_half) { return static_cast<U32>(low_half - from); }
  static U64 length(const Record& record) { return forward(record.begin, record.end); }

  void read(const char* words, U32 count, U64 oldest) {
    const auto word_at = [&](U64 index) {
      return read_at<U64>(words + 8 * (index < count ? index : index - count));
    };
    records_.reserve(std::min<U64>(count, words_needed(header_)));
    for (U64 step = 0; step < count; ++step) {
      const U64 index = oldest + step < count ? oldest + step : oldest + step - count;
      const U64 word = word_at(index);
      const U32 site = layout::site_of(word);
      if (site == layout::begun_site || site == layout::extension_site) continue;
      Record record{static_cast<U32>(word << layout::tick_bits),
                    static_cast<U32>(word >> 32U << layout::tick_bits), site};
      if (!extend(record, word, word_at(index + 1), 0)) {
        extend(record, word, word_at(index + count - 1), layout::runs_backwards);
      } else {
        extend(record, word, word_at(index + 2), 0);
      }
      const bool needs_value =
          site == layout::numbered_site || layout::has_value(header_.tallies[site].tag);
      if (record.has_value || !needs_value) records_.push_back(record);
    }
  }

  bool extend(Record& record, U64 word, U64 neighbour, U32 direction) const {
    if (layout::site_of(neighbour) != layout::extension_site) return false;
    const auto high = static_cast<U32>(neighbour >> 32U);
    const U32 data = high << layout::payload_bits | (neighbour & layout::payload_mask);
    const U32 content = high & layout::holds_epochs;
    if (neighbour != layout::extension(content | direction, word, data)) return false;
    if (content == 0 && !record.has_value) {
      record.has_value = true;
      record.value = data;
    } else if (content != 0 && !record.has_epochs) {
      record.has_epochs = true;
      record.begin += whole_epoch(data) * epoch;
      record.end += whole_epoch(data >> 16U) * epoch;
    }
    return true;
  }

  // From its lowest 16 bits. Another warp may have begun a span a little before this one started.
  [[nodiscard]] U64 whole_epoch(U32 bits) const {
    const U64 earliest = U64{layout::epoch_of(header_.start.cycles)} - 16;
    return earliest + ((bits - earliest) & 0xffffU);
  }

  void place_after_start() {
    const U64 start = header_.start.cycles / tick * tick;
    for (Record& record : records_) {
      if (record.has_epochs) continue;
      const U64 cycles = length(record);
      record.end = start + forward(start, record.end);
      record.begin = record.end - cycles;
    }
  }

  [[nodiscard]] bool is_placed_at_begin(const Record& record) const {
    return header_.identity.is_ring == 0 &&
           layout::kind_of(header_.tallies[record.site].tag) == Kind::span;
  }

  // For each record, the whole epochs in its length. The device counts them only for each site.
  std::vector<U64> whole_epochs() {
    // A span whose number was not a constant is counted under numbered_site.
    const auto tally_of = [&](const Record& record) {
      return header_.tallies[record.site].count == 0 ? layout::numbered_site : record.site;
    };
    std::array<double, layout::site_count> kept{};
    std::array<double, layout::site_count> seen{};
    for (const Record& record : records_) {
      ++kept[tally_of(record)];
      seen[tally_of(record)] += record.end < record.begin ? 1 : 0;
    }
    std::vector<U64> result;
    for (const Record& record : records_) {
      const U32 site = tally_of(record);
      const double wraps = header_.tallies[site].wraps;
      const auto stored = std::max(static_cast<double>(stored_at(header_, site)), kept[site]);
      const bool has_all = kept[site] == stored;
      const double each = has_all ? (wraps - seen[site]) / stored
                                  : wraps / stored - static_cast<double>(length(record)) / epoch;
      result.push_back(std::llround(std::max(each, 0.0)));
      is_uncertain_ |= stored > 1 && (has_all ? each > 0 : result.back() > 0);
      // Regions share this tally, so one long span may hide among many short ones.
      is_uncertain_ |= site == layout::numbered_site && !has_all && wraps > 0;
    }
    return result;
  }

  // Records are in the order of their times, so each is at the first moment that fits.
  void place_by_order() {
    const std::vector<U64> epochs = whole_epochs();
    const std::size_t count = records_.size();
    const auto key = [&](std::size_t i) {
      return is_placed_at_begin(records_[i]) ? records_[i].begin : records_[i].end;
    };
    std::vector<U64> times(count);
    U64 time = (has_wrapped_ ? header_.finish.cycles : header_.start.cycles) / tick * tick;
    for (std::size_t i = 0; i < count && !has_wrapped_; ++i)
      times[i] = time += forward(time, key(i));
    for (std::size_t i = count; i-- > 0 && has_wrapped_;) times[i] = time -= forward(key(i), time);

    // Epochs that passed with no record most likely passed in the innermost long spans.
    const bool has_all = !has_wrapped_ && header_.cursor >= words_needed(header_);
    U64 silent = has_all ? (header_.finish.cycles - time) / epoch : 0;
    is_uncertain_ |= silent > 0 && (count > 1 || (count == 1 && epochs[0] != silent));
    std::vector<std::pair<U64, std::size_t>> long_spans;
    for (std::size_t i = 0; i < count; ++i) {
      if (epochs[i] > 0) long_spans.emplace_back(epochs[i] * epoch + length(records_[i]), i);
    }
    std::sort(long_spans.begin(), long_spans.end());
    std::vector<U64> passed_before(count + 1);
    for (const auto& [cycles, i] : long_spans) {
      const U64 passed = std::min(silent, epochs[i]);
      passed_before[is_placed_at_begin(records_[i]) ? i + 1 : i] += passed;
      silent -= passed;
    }
    U64 shift = 0;
    for (std::size_t i = 0; i < count; ++i) {
      Record& record = records_[i];
      const U64 cycles = epochs[i] * epoch + length(record);
      shift += passed_before[i] * epoch;
      record.begin = times[i] + shift - (is_placed_at_begin(record) ? 0 : cycles);
      record.end = record.begin + cycles;
    }
  }

  const layout::SlotHeader& header_;
  bool has_wrapped_;
  bool is_uncertain_ = false;
  std::vector<Record> records_;
};

}  // namespace cukiln::trace::detail
