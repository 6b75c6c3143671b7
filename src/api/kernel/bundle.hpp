// Finished kernels in a form that another machine can use, with or without a toolkit.
// docs/kernel-compiler.md gives the format.
#pragma once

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
};

// What a compile read, or looked for in vain, outside the system's and the toolkit's folders, and
// the variables that add flags and folders. Each has its digest.
std::string own_inputs(const Dependencies& dependencies, const std::string& nvcc,
                       const Environment& environment);

// For a later export.
void offer_kernel(const Store& store, const KernelRecord& record);
// Nothing if one of its own inputs is here with other content.
std::optional<KernelRecord> find_imported_kernel(const Store& store, const std::string& key,
                                                 const Environment& environment);

struct Bundle {
  std::vector<KernelRecord> kernels;
  Words left_out{};  // Why, for each whose headers have changed.

  // With no keys, all that the store has.
  static Result<Bundle> collect(const Store& store, Words keys);
  static Result<Bundle> decode(std::string_view bytes);
  [[nodiscard]] Result<std::string> encode() const;
  [[nodiscard]] Result<> import_into(const Store& store) const;
};

}  // namespace cukiln
