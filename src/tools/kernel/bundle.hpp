// Finished kernels in a form that another machine can use, with or without a toolkit.
// docs/kernel-compiler.md gives the format.
#pragma once

#include "base/identity.hpp"
#include "cache/dependencies.hpp"
#include "store/store.hpp"

namespace cukiln {

struct KernelRecord {
  std::string key;  // l1
  std::string ir;
  std::string entry;
  std::string cubin;
  std::string log;
  std::string headers;
  // The identity of the cukiln whose faster ways made it. Version 1 has none.
  std::string maker{own_identity()};
};

// What a compile read, or looked for in vain, outside the toolkit, and
// the variables that add flags and folders. Each has its digest.
std::string own_inputs(const Dependencies& dependencies, const std::string& nvcc,
                       const Environment& environment);

// The first of those that differs here. What is absent is no change. Relative paths start at
// `folder`.
std::optional<std::string> changed_input(const KernelRecord& record, const std::string& folder,
                                         const Environment& environment, bool with_system = true);

// For a later export.
void offer_kernel(const Store& store, const KernelRecord& record);
// Declines if one of its inputs is here with other content, or another release has compiled it. On
// a machine with no compiler, the system's headers do not count.
Result<KernelRecord> find_imported_kernel(const Store& store, const std::string& key,
                                          const Environment& environment, bool can_compile);

struct Bundle {
  std::vector<KernelRecord> kernels;
  Words left_out{};  // Why, for each whose headers have changed.

  // With no keys, all that the store has.
  static Result<Bundle> collect(const Store& store, Words keys);
  static Result<Bundle> decode(std::string_view bytes);
  [[nodiscard]] Result<std::string> encode() const;
  // How many are whole, but will not be served.
  [[nodiscard]] std::size_t count_retired() const;
  [[nodiscard]] Result<> import_into(const Store& store) const;
};

}  // namespace cukiln
