// One warp's slots as spans, with an account of what is missing.
#pragma once

#include <cukiln/trace/clock_map.hpp>
#include <cukiln/trace/pairing.hpp>
#include <cukiln/trace/slot_records.hpp>

namespace cukiln::trace::detail {

// A region's key is its place in the table of names, or else one of these.
constexpr U32 first_nameless_key = layout::name_count;
constexpr U32 first_numbered_key = first_nameless_key + layout::site_count;
constexpr U32 key_count = first_numbered_key + 2 * 65536;

constexpr U32 numbered_key(U32 number, bool is_mark) {
  return first_numbered_key + 2 * number + (is_mark ? 1 : 0);
}

struct Account {
  std::map<U32, Region> regions;  // By key, with their counts alone. Each that the warp uses.
  Losses losses;
  std::int64_t unended = 0;  // Asynchronous spans. Negative if it ends those of other warps.
  bool is_uncertain = false;
  bool lanes_collided = false;
};

class WarpDecoder {
 public:
  WarpDecoder(const layout::BufferHeader& buffer, const ClockMap& clock, Warp& warp,
              Account& account)
      : buffer_(buffer), clock_(clock), warp_(warp), account_(account) {}

  void add_slot(const char* bytes, U32 readable_words) {
    const auto header = read_at<layout::SlotHeader>(bytes);
    const char* words = bytes + sizeof header;
    warp_.end = std::max(
        warp_.end, time_of(has_finished(header) ? header.finish.cycles : header.start.cycles));
    Keys keys{};
    for (U32 site = 1; site <= layout::last_named_site; ++site) {
      keys[site] = key_of(header, site);
      const U32 tag = header.tallies[site].tag;
      if (tag != 0 && layout::kind_of(tag) == Kind::role) {
        warp_.role = keys[site];
        account_.regions[warp_.role];
      }
    }
    account_.unended += header.tallies[layout::begun_site].count;
    if (header.identity.one_in == 0) return add_totals(header, keys, words);
    const SlotRecords slot(header, words, readable_words, buffer_.capacity);
    account_.is_uncertain |= slot.is_uncertain();
    add_records(header, keys, slot.records());
  }

  void finish() {
    put_in_order(warp_.spans);
    for (const Span& span : warp_.spans) warp_.end = std::max(warp_.end, span.end());
  }

 private:
  using Keys = std::array<U32, layout::site_count>;

  [[nodiscard]] std::int64_t time_of(U64 cycles) const {
    return whole_time(clock_.time_of(cycles));
  }

  [[nodiscard]] U32 key_of(const layout::SlotHeader& header, U32 site) const {
    if (header.identity.is_numbered != 0) return numbered_key(site - 1, false);
    const U32 tag = header.tallies[site].tag;
    for (U32 step = 0; tag != 0 && step < layout::name_count; ++step) {
      const U32 place = (layout::home_of(tag) + step) % layout::name_count;
      if (buffer_.names[place].tag == tag) return place;
    }
    return first_nameless_key + site;
  }

  void add_totals(const layout::SlotHeader& header, const Keys& keys, const char* words) {
    const double cycles = difference(header.finish.cycles, header.start.cycles);
    const double time = clock_.time_of(header.finish.cycles) - clock_.time_of(header.start.cycles);
    for (U32 site = 1; site <= layout::last_named_site; ++site) {
      const auto total = read_at<layout::Total>(words + site * sizeof(layout::Total));
      const Kind kind = layout::kind_of(header.tallies[site].tag);
      if (total.count == 0 || kind == Kind::role) continue;
      if (kind == Kind::asynchronous) account_.unended -= static_cast<U32>(total.count);
      warp_.totals.push_back({keys[site], total.count, total.cycles,
                              whole_time(static_cast<double>(total.cycles) * time / cycles)});
      account_.regions[keys[site]];
    }
  }

  void add_records(const layout::SlotHeader& header, const Keys& keys,
                   const std::vector<Record>& records) {
    std::array<U64, layout::site_count> kept{};
    std::vector<std::pair<std::size_t, Step>> steps;  // Each with the spans that came before it.
    const std::size_t first = warp_.spans.size();
    warp_.spans.reserve(first + records.size());
    for (const Record& record : records) {
      const std::int64_t start = time_of(record.begin);
      Span span{start, std::max<std::int64_t>(time_of(record.end) - start, 0), keys[record.site],
                record.has_value ? 1U : 0U, record.value};
      const auto step = static_cast<layout::Step>(record.value >> 16U & 3U);
      const bool is_numbered = record.site == layout::numbered_site;
      if (is_numbered) {
        span = {start, span.duration,
                numbered_key(record.value & 0xffffU, step == layout::Step::mark), 0, 0};
        account_.regions[span.region];
      }
      if (is_numbered && step <= layout::Step::end) {
        steps.push_back({warp_.spans.size(), {start, span.region, step == layout::Step::begin}});
      } else {
        warp_.spans.push_back(span);
      }
      kept[record.site] += is_numbered && step == layout::Step::end ? 0 : 1;
    }
    if (!steps.empty()) pair_up(steps, first, words_needed(header) <= buffer_.capacity);
    settle(header, keys, kept);
  }

  // A region that has single steps is paired anew, its whole spans too unless steps were lost.
  void pair_up(const std::vector<std::pair<std::size_t, Step>>& singles, std::size_t first,
               bool has_all) {
    std::set<U32> regions;
    for (const auto& [place, step] : singles) regions.insert(step.region);
    const std::vector<Span> spans(warp_.spans.begin() + static_cast<std::ptrdiff_t>(first),
                                  warp_.spans.end());
    warp_.spans.resize(first);
    // A lane that leaves stores the begins that it holds, although the others may yet end them.
    std::set<std::pair<U32, std::int64_t>> ended;
    for (const Span& span : spans) {
      if (regions.count(span.region) != 0 && span.duration > 0)
        ended.emplace(U32{span.region}, span.start);
    }
    std::vector<Step> steps;
    auto single = singles.begin();
    for (std::size_t i = 0; i <= spans.size(); ++i) {
      for (; single != singles.end() && single->first == first + i; ++single) {
        const Step& step = single->second;
        if (!step.begins || ended.count({step.region, step.time}) == 0) steps.push_back(step);
      }
      if (i == spans.size()) break;
      if (!has_all || regions.count(spans[i].region) == 0) {
        warp_.spans.push_back(spans[i]);
      } else {
        steps.push_back({spans[i].start, spans[i].region, true});
        steps.push_back({spans[i].end(), spans[i].region, false});
      }
    }
    const Unpaired unpaired = pair_steps(std::move(steps), warp_.spans);
    for (const U32 key : unpaired.open) ++account_.regions[key].open;
    account_.losses.never_begun += unpaired.never_begun;
  }

  void settle(const layout::SlotHeader& header, const Keys& keys,
              const std::array<U64, layout::site_count>& kept) {
    U64 all_stored = stored_at(header, layout::numbered_site);
    U64 all_kept = kept[layout::numbered_site];
    U64 named = 0;
    for (U32 site = 1; site <= layout::last_named_site; ++site) {
      const layout::Tally& tally = header.tallies[site];
      // Lanes sample apart, so together they may keep more than one in N.
      const U64 stored = std::max(stored_at(header, site), std::min<U64>(kept[site], tally.count));
      if (stored == 0 && kept[site] == 0) continue;
      Region& region = account_.regions[keys[site]];
      region.unsampled += tally.count - stored;
      region.dropped += stored - std::min(stored, kept[site]);
      named += stored - std::min(stored, kept[site]);
      all_stored += stored;
      all_kept += kept[site];
      if (layout::kind_of(tally.tag) == Kind::asynchronous) account_.unended -= tally.count;
    }
    const U64 dropped = std::max(all_stored - std::min(all_stored, all_kept), named);
    account_.losses.dropped += dropped - named;
    // Other lanes count the first one's words too, from the far end.
    const U64 needed = words_needed(header) * (header.strays != 0 ? 2 : 1);
    account_.losses.needed_capacity = std::max<U64>(account_.losses.needed_capacity, needed);
    account_.lanes_collided |= dropped > 0 && needed <= buffer_.capacity;
  }

  const layout::BufferHeader& buffer_;
  const ClockMap& clock_;
  Warp& warp_;
  Account& account_;
};

}  // namespace cukiln::trace::detail
