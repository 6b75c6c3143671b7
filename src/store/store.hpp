// Entries on disk, addressed by key. docs/store.md gives the layout and the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/cancellation.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "store/ledger.hpp"

namespace cukiln {

// `cukiln --evict FOLDER BYTES` calls Store::evict.
constexpr const char* evict_command = "--evict";

struct StoreUsage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

// Safe to use from many threads and processes. An entry that is damaged, or of a version that this
// build does not know, reads as absent.
class Store {
 public:
  Store(std::string folder, std::uint64_t size_limit)
      : folder_(std::move(folder)), size_limit_(size_limit) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t size_limit() const { return size_limit_; }
  [[nodiscard]] Ledger ledger() const { return Ledger(folder_ + "/ledger"); }

  // Creates the folder, keeps other users out of all that cukiln has in it, and fails if it cannot
  // be written.
  [[nodiscard]] Result<> prepare() const;

  [[nodiscard]] std::optional<std::string> get(const Digest& key) const;
  Result<> put(const Digest& key, std::string_view content) const;

  // A bulk file is one that a compiler reads in place, so it is stored as it is, under the digest
  // of its content. Finding one checks that digest, and gives its path.
  Result<Digest> put_bulk(std::string_view content) const;
  [[nodiscard]] std::optional<std::string> find_bulk(const Digest& digest) const;

  // Without the check. A file that fails it is removed.
  [[nodiscard]] bool has_bulk(const Digest& digest) const;

  // Whether this was asked before. Work that only later compiles gain from waits for a second time.
  [[nodiscard]] bool seen_before(const Digest& key) const;

  // Waits until no other holder of `key` is left, and holds it until the descriptor closes or the
  // process dies. Gives no descriptor where the store cannot be locked, if the holder is suspended,
  // or after a very long wait.
  [[nodiscard]] Result<Descriptor> lock(const Digest& key, const Cancellation& cancellation) const;

  // If the store is over its limit, has the least recently used entries evicted, in a process of
  // its own. That is `cukiln_program`, or else the running program if it is cukiln.
  void trim(const std::string& cukiln_program = "") const;
  // That process's work. It must hold the lock that trim() takes.
  void evict() const;
  // An empty file whose bytes are locked. No descriptor if the store cannot be written.
  [[nodiscard]] Descriptor open_locks(const std::string& file) const;
  // How many of the file's first `slots` bytes are locked by background work.
  [[nodiscard]] unsigned busy_slots(const std::string& file, unsigned slots) const;
  // A compile is under way while it holds this.
  [[nodiscard]] Descriptor announce_compile() const;
  // Asked by one that does.
  [[nodiscard]] bool has_other_compiles() const;
  void wait_for_eviction() const;
  Result<> clear() const;
  [[nodiscard]] StoreUsage usage() const;

 private:
  [[nodiscard]] std::string entry_path(const Digest& key) const;
  Result<> publish(const std::string& path, std::string_view bytes) const;

  std::string folder_;
  std::uint64_t size_limit_;
};

inline Result<> check_store_is_named(const std::string& folder) {
  if (folder.empty()) return fail("there is no store: set CUKILN_DIR or HOME");
  return {};
}

}  // namespace cukiln
