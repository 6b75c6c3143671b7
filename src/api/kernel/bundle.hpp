// Finished kernels in a form that another machine can use, with or without a toolkit.
// docs/kernel-compiler.md gives the format.
#pragma once

#include "cache/dependencies.hpp"
#include "store/store.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

struct KernelRecord {
  std::string key;  // l1
  std::string ir;
  std::string entry;
  std::string cubin;
  std::string log;
  std::string headers;
};

// The files that were read below the -I folders, with their digests.
std::string own_headers(const NvccArguments& arguments, const Dependencies& dependencies);

// For a later export.
void offer_kernel(const Store& store, const KernelRecord& record);
// Nothing if one of its own headers is here with other content.
std::optional<KernelRecord> find_imported_kernel(const Store& store, const std::string& key);

struct Bundle {
  std::vector<KernelRecord> kernels;

  // With no keys, all that the store has.
  static Result<Bundle> collect(const Store& store, Words keys);
  static Result<Bundle> decode(std::string_view bytes);
  [[nodiscard]] Result<std::string> encode() const;
  [[nodiscard]] Result<> import_into(const Store& store) const;
};

}  // namespace cukiln
