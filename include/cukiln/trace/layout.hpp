// A trace buffer, as the device writes it and the host reads it. docs/trace-formats.md explains it.
// NVRTC has no standard headers, so this includes none.
#pragma once

#ifdef __CUDACC__
#define CUKILN_TRACE_SHARED __host__ __device__ __forceinline__ constexpr
#else
#define CUKILN_TRACE_SHARED constexpr
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace cukiln::trace::layout {

using U32 = unsigned;
using U64 = unsigned long long;

constexpr U32 magic = 0x42544b43;  // "CKTB"
constexpr U32 version = 1;
constexpr U32 smallest_capacity = 128;  // Room for each site's totals.
constexpr U32 largest_capacity = 1U << 27U;

// A site is a place in the source, and its number is six bits of each record.
constexpr U32 site_count = 64;
constexpr U32 begun_site = 0;  // In no record. It counts the asynchronous spans that began.
constexpr U32 last_named_site = 61;
constexpr U32 numbered_site = 62;  // Its value has a region's number and a Step.
constexpr U32 extension_site = 63;

enum class Kind : unsigned char { span, asynchronous, mark, role };
enum class Step : unsigned char { begin, end, mark, span };

struct Name {
  static constexpr U32 longest = 119;
  U32 tag;  // 0: free.
  char text[124];
};
constexpr U32 name_count = 256;

struct BufferHeader {
  U32 magic;
  U32 version;
  U32 slots;
  U32 capacity;     // Words in a slot. It is even.
  U32 choice_bits;  // In the map of chosen blocks that follows this header. 0: all are chosen.
  U32 unused;
  U64 first_slot;  // Its offset, a multiple of 16.
  U64 warps;
  U64 chosen_warps;
  Name names[name_count];
};

// Both clocks at one moment.
struct alignas(16) Moment {
  U64 nanoseconds;
  U64 cycles;
};

struct Tally {
  U32 tag;
  U32 count;
  U32 wraps;  // How often the lower half of the cycle counter wrapped inside these spans.
};

// In place of a slot's words, for statistics.
struct Total {
  U64 count;
  U64 cycles;
};

struct alignas(16) Identity {
  U64 grid_id;
  U64 block;
  U32 grid_x;
  U32 grid_y_z;      // 16 bits each.
  U32 threads_warp;  // The block's threads, 16 bits; the warp, 8; and its first lane, 8.
  U32 sm;
  U32 one_in;  // 0: statistics.
  U32 is_ring;
  U32 is_careful;
  U32 is_numbered;  // Sites 1 to 61 are the regions 0 to 60, and have no tags.
};

// The slot's words follow it, and then two more that take what does not fit.
struct SlotHeader {
  Moment start;
  Moment finish;
  Identity identity;
  U64 cursor;  // The next word of the first lane; if it is careful, of the warp, and unbounded.
  U32 last_sm;
  U32 strays;       // Events that other lanes recorded.
  U32 clashes;      // Not 0: two sites had one number.
  U32 extra_words;  // Beyond one for each numbered event that is counted.
  Tally tallies[site_count];
  U64 dump;
};

static_assert(sizeof(BufferHeader) == 48 + 128 * name_count && sizeof(SlotHeader) == 880);

CUKILN_TRACE_SHARED U64 slot_bytes(U32 capacity) {
  return sizeof(SlotHeader) + (U64{capacity} + 2) * 8;
}

// Each half of a record is three bits of the site over bits 3 to 31 of the cycle counter.
constexpr U32 tick_bits = 3;
constexpr U32 payload_bits = 32 - tick_bits;
constexpr U32 payload_mask = (1U << payload_bits) - 1;

CUKILN_TRACE_SHARED U32 half_record(U32 site_bits, U64 cycles) {
  return (static_cast<U32>(cycles) >> tick_bits) + (site_bits << payload_bits);
}

CUKILN_TRACE_SHARED U64 record(U32 site, U64 begin, U64 end) {
  return U64{half_record(site >> 3U, end)} << 32U | half_record(site & 7U, begin);
}

CUKILN_TRACE_SHARED U32 site_of(U64 word) {
  return static_cast<U32>(word >> payload_bits & 7U) | static_cast<U32>(word >> 61U) << 3U;
}

// The upper half of the cycle counter. It changes every two seconds or so.
CUKILN_TRACE_SHARED U32 epoch_of(U64 cycles) { return static_cast<U32>(cycles >> 32U); }

// An extension follows its record, and has 32 bits of data. It repeats some bits of the record,
// since that may be overwritten.
constexpr U32 holds_epochs = 1U << 28U;  // Else a value.
constexpr U32 runs_backwards = 1U << 27U;
constexpr U32 check_mask = (1U << 27U) - 8;

CUKILN_TRACE_SHARED U64 extension(U32 flags, U64 record, U32 data) {
  const U32 check = static_cast<U32>(record >> 32U) * 8 & check_mask;
  return U64{~payload_mask | flags | check | data >> payload_bits} << 32U | (~payload_mask | data);
}

// A site in 32 bits: 22 of its name's FNV-1a hash, 6 for its number, a one, whether it has a value,
// and its kind.
CUKILN_TRACE_SHARED U32 tag_of(const char* text, Kind kind, bool has_value) {
  U32 hash = 2166136261U;
  for (; *text != 0; ++text) hash = (hash ^ static_cast<unsigned char>(*text)) * 16777619U;
  return (hash & ~1023U) | 8U | (has_value ? 4U : 0U) | static_cast<U32>(kind);
}
CUKILN_TRACE_SHARED U32 tag_at(U32 site, U32 tag) { return tag | site << 4U; }
CUKILN_TRACE_SHARED Kind kind_of(U32 tag) { return static_cast<Kind>(tag & 3U); }
CUKILN_TRACE_SHARED bool has_value(U32 tag) { return (tag & 4U) != 0; }
CUKILN_TRACE_SHARED U32 home_of(U32 tag) { return tag >> 24U; }

// For an index that counts a file's sites in order.
CUKILN_TRACE_SHARED U32 site_number(U32 index) { return 1 + index % last_named_site; }

}  // namespace cukiln::trace::layout
// NOLINTEND(modernize-avoid-c-arrays)
