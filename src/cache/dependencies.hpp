// Everything outside a key that a result depends on: what its tools read, what they looked for and
// did not find, and which variables they asked about.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"
#include "base/environment.hpp"
#include "base/hash.hpp"
#include "hook/protocol.hpp"

namespace cukiln {

using hook::Stamp;

struct Fact {
  // Stored by number.
  enum class Kind : std::uint8_t {
    variable = 0,
    file = 2,
    large_file = 3,  // Known by its stamp alone, as compilers and libraries are.
    folder = 4,
    listing = 5,
    absent = 6,  // `names` are missing from the folder `subject`.
  };

  Kind kind = Kind::file;
  std::string subject;
  // While it holds, nothing else needs checking. All zero: it cannot be trusted. A folder's has
  // only its device and inode.
  Stamp stamp{};
  Digest content{};
  Words names{};
};

inline Stamp folder_stamp(const Stamp& whole) { return {whole.device, whole.inode}; }

// gcc takes two include folders for one if they have one inode, and two files under `#pragma once`
// if they have one content and one second of writing. So it matters which paths have equal
// likenesses.
struct Likeness {
  Digest content{};
  std::uint64_t device = 0;
  std::uint64_t inode_or_second = 0;

  static Likeness of_folder(const Stamp& stamp) { return {{}, stamp.device, stamp.inode}; }
  static Likeness of_file(const Digest& content, const Stamp& stamp) {
    return {content, 0, static_cast<std::uint64_t>(stamp.modified / 1'000'000'000)};
  }
  auto operator<=>(const Likeness&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Whether the file may ask to be included only once.
bool may_be_once_only(const std::string& path);

class Dependencies {
 public:
  void add(Fact fact) { facts_.push_back(std::move(fact)); }
  void merge(const Dependencies& other);
  // Sorts the facts and joins those with one subject. Two that disagree make the result
  // unrepeatable.
  void settle();
  void forget_file(std::string_view path);
  // The folder, and all below it.
  void forget_folder(std::string_view path);

  // The result is right now, but must not be served again.
  void mark_unrepeatable(std::string reason);
  [[nodiscard]] const std::optional<std::string>& unrepeatable() const { return unrepeatable_; }
  [[nodiscard]] const std::vector<Fact>& facts() const { return facts_; }

  // In words, the first fact that no longer holds.
  [[nodiscard]] std::optional<std::string> find_change(const Environment& environment) const;

  [[nodiscard]] std::string encode() const;
  static std::optional<Dependencies> decode(std::string_view bytes);

 private:
  std::vector<Fact> facts_;
  std::optional<std::string> unrepeatable_;
};

Digest variable_digest(const Environment& environment, std::string_view name);
Digest listing_digest(const std::string& folder);

}  // namespace cukiln
