// Results in the store. Whole compiles, stages, header prefixes and kernels are all kept
// this way: a key names the request, and under it each variant holds while its dependencies do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "cache/dependencies.hpp"
#include "store/store.hpp"

namespace cukiln {

struct ProducedFile {
  std::string name;
  std::string content;
  bool executable = false;
};

struct Products {
  std::vector<ProducedFile> files{};
  Messages messages{};
  double cpu_seconds = 0;
  Dependencies dependencies{};
  bool from_store = false;

  // Empty if there is no such file.
  [[nodiscard]] std::string_view content_of(std::string_view name) const;
};

Result<ProducedFile> read_produced_file(const std::string& path, std::string name);

class ResultCache {
 public:
  ResultCache(const Store& store, const Environment& environment)
      : store_(store), environment_(environment) {}

  // On a miss, the error says what changed since the newest variant.
  [[nodiscard]] Result<Products> find(const Digest& key) const;
  Result<> save(const Digest& key, const Products& products) const;

  // Equal requests at once, in any process, call `make` once. A store that cannot be written is no
  // error.
  Result<Products> find_or_make(const Digest& key, const Cancellation& cancellation,
                                const std::function<Result<Products>()>& make) const;

 private:
  const Store& store_;
  const Environment& environment_;
};

}  // namespace cukiln
