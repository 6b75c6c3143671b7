// The recorder behind the macros of <cukiln/trace.cuh>.
#pragma once

#include <cukiln/trace/counts.cuh>

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace cukiln::trace::detail {

template <U32 Index, U32 Size, U32 Tag>
struct Site {
  static_assert(Size > 1 && Size <= layout::Name::longest + 1, "a name has 1 to 119 bytes");
  static constexpr U32 number = layout::site_number(Index);
  static constexpr U32 tag = layout::tag_at(number, Tag);
#ifdef __CUDACC_RDC__
  static constexpr bool may_clash = true;
#else
  static constexpr bool may_clash = Index >= layout::last_named_site;
#endif
  static constexpr bool has_value = layout::has_value(Tag);
  const char* text;
};

#ifdef __CUDACC_RTC__
// NVRTC has no __COUNTER__. Each name takes the first index whose friend is not yet defined.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301  // The friend is meant to be no template.
template <U32 Index>
struct IndexFlag {
  friend __device__ constexpr bool is_taken(IndexFlag);
};

template <U32 Tag, U32 Index = 0, bool = true>
struct FreeIndex {
  friend __device__ constexpr bool is_taken(IndexFlag<Index>) { return true; }
  static constexpr U32 value = Index;
};

template <U32 Tag, U32 Index>
struct FreeIndex<Tag, Index, is_taken(IndexFlag<Index>{})> : FreeIndex<Tag, Index + 1> {};
#pragma nv_diagnostic pop
#endif

CUKILN_TRACE_INLINE void publish_name(layout::BufferHeader& buffer, U32 tag, U64 text) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (U32 step = 0; step < layout::name_count; ++step) {
    layout::Name& name = buffer.names[(layout::home_of(tag) + step) % layout::name_count];
    const U32 found = gpu::fill_if_zero(name.tag, tag);
    if (found == 0) gpu::copy_text(name.text, text);
    if (found == 0 || found == tag) return;
  }
}

struct OpenSpan {
  bool is_elected;
  bool is_sampled;
  U32 place;
};

// OneIn is 0 for statistics.
template <U32 OneIn, bool IsRing, bool IsCareful = CUKILN_TRACE_CAREFUL != 0>
class BasicRecorder {
 public:
  CUKILN_TRACE_INLINE explicit BasicRecorder(Buffer buffer) {
    slot_.claim(buffer.memory, OneIn, false);
  }
  BasicRecorder(const BasicRecorder&) = delete;
  BasicRecorder& operator=(const BasicRecorder&) = delete;

  CUKILN_TRACE_INLINE ~BasicRecorder() {
    if (!slot_.exists()) return;
    slot_.finish();
    publish();
  }

  // Starts an asynchronous span.
  [[nodiscard]] CUKILN_TRACE_INLINE Start begin() {
    if (slot_.elect()) ++begun_;
    return {gpu::cycles()};
  }

  // The rest is for the macros.

  template <class Site>
  [[nodiscard]] CUKILN_TRACE_INLINE OpenSpan open(Site site) {
    OpenSpan span{slot_.elect(), OneIn != 0, 0};
    name(site);
    if constexpr (OneIn > 1) {
      span.is_sampled = gpu::any(gpu::active_lanes(),
                                 span.is_elected && counts_[Site::number].count % OneIn == 0);
    }
    if (!IsRing && span.is_sampled) span.place = slot_.take(span.is_elected, Site::has_value);
    return span;
  }

  template <class Site>
  CUKILN_TRACE_INLINE void close(Site, OpenSpan span, U64 begin, U64 end, U32 value) {
    auto& counts = counts_[Site::number];
    if constexpr (OneIn == 0) {
      if (span.is_elected) {
        ++counts.count;
        counts.cycles += end - begin;
      }
    } else if (span.is_sampled) {
      if (IsRing) span.place = slot_.take(span.is_elected, Site::has_value);
      U32 values = 0;
      slot_.template put<Site::has_value>(span.is_elected, span.place,
                                          {Site::number, begin, end, Site::has_value, value},
                                          counts.count, values);
      counts.wraps += layout::epoch_of(end) - layout::epoch_of(begin);
    } else if (span.is_elected) {
      ++counts.count;
    }
  }

  template <class Site>
  CUKILN_TRACE_INLINE void mark(Site site, U32 value = 0) {
    const U64 now = gpu::cycles();
    close(site, open(site), now, now, value);
  }

  template <class Site>
  CUKILN_TRACE_INLINE void end(Site site, Start start, U32 value = 0) {
    const U64 now = gpu::cycles();
    close(site, open(site), start.cycles, now, value);
  }

  template <class Site>
  CUKILN_TRACE_INLINE void role(Site site) {
    name(site);
    if (slot_.elect()) counts_[Site::number].count = 1;
  }

 private:
  // Read only where the count is not 0. With no first value they fold into constants.
  struct Name {
    U32 tag;
    U64 text;  // No pointer: see gpu::copy_text.
  };

  template <class Site>
  CUKILN_TRACE_INLINE void name(Site site) {
    Name& known = names_[Site::number];
    // Only where it is needed, since the check makes the compiler peel the loop around it.
    if constexpr (Site::may_clash) {
      clashes_ |= counts_[Site::number].count != 0 && known.tag != Site::tag;
      late_tags_[Site::number] = Site::tag;
    }
    known.tag = Site::tag;
    known.text = reinterpret_cast<U64>(site.text);
  }

  // A loop would index at run time until it is unrolled, too late to keep the fields in registers.
  template <U32 First = 1, U32 Last = layout::last_named_site, class Action>
  CUKILN_TRACE_INLINE void for_each_site(const Action& action) const {
    if constexpr (First < Last) {
      for_each_site<First, (First + Last) / 2>(action);
      for_each_site<(First + Last) / 2 + 1, Last>(action);
    } else if (counts_[First].count != 0) {
      action(First);
    }
  }

  CUKILN_TRACE_INLINE void publish() const {
    layout::SlotHeader& header = slot_.header();
    // These loads are in flight together.
    U32 found[layout::last_named_site + 1];
    for_each_site([&](U32 site) {
      found[site] = slot_.buffer().names[layout::home_of(names_[site].tag)].tag;
    });
    for_each_site([&](U32 site) {
      header.tallies[site].tag = names_[site].tag;
      counts_[site].publish(slot_, site);
      if (late_tags_[site] != 0 && late_tags_[site] != names_[site].tag) header.clashes = 1;
    });
    if (begun_ != 0) gpu::fetch_add(header.tallies[layout::begun_site].count, begun_);
    if (clashes_) header.clashes = 1;
    for_each_site([&](U32 site) {
      if (found[site] != names_[site].tag)
        publish_name(slot_.buffer(), names_[site].tag, names_[site].text);
    });
  }

  Slot<IsRing, IsCareful> slot_;
  U32 begun_ = 0;
  bool clashes_ = false;
  Counts<OneIn == 0> counts_[layout::last_named_site + 1];
  Name names_[layout::last_named_site + 1];
  U32 late_tags_[layout::last_named_site + 1] = {};
};

template <class Recorder, class Site>
class Scope {
 public:
  CUKILN_TRACE_INLINE Scope(Recorder& recorder, Site site, U32 value)
      : recorder_(recorder),
        site_(site),
        value_(value),
        span_(recorder.open(site)),
        begin_(gpu::cycles()) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  CUKILN_TRACE_INLINE ~Scope() { recorder_.close(site_, span_, begin_, gpu::cycles(), value_); }

 private:
  Recorder& recorder_;
  Site site_;
  U32 value_;
  OpenSpan span_;
  U64 begin_;
};

template <class Recorder, class Site>
CUKILN_TRACE_INLINE Scope<Recorder, Site> open_scope(Recorder& recorder, Site site, U32 value = 0) {
  return {recorder, site, value};
}

}  // namespace cukiln::trace::detail
// NOLINTEND(modernize-avoid-c-arrays)
