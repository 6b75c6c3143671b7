// A kernel as KernelCompiler describes it.
#pragma once

#include <map>
#include <memory>

#include "base/hash.hpp"
#include "base/result.hpp"
#include "tile/cutile_cache.hpp"

namespace cukiln {

enum class KernelLanguage : std::uint8_t { cuda, tile, tile_bytecode };

struct KernelRequest {
  std::shared_ptr<const std::string> source;
  std::string source_hash;  // SHA-256
  bool is_bytecode = false;
  std::string path{};  // Of the file that it was read from, as that was given.
  std::string entry{};
  Words generics{};
  std::map<std::string, std::vector<std::int64_t>> strides{};
  std::string target{};
  Words options{};
  int opt_level = cutile_opt_level;

  static KernelRequest of(std::string source, bool is_bytecode, std::string entry);

  // Has nothing of this machine in it.
  [[nodiscard]] KeyBuilder key() const;
  // Whether what it names can depend on the current folder.
  [[nodiscard]] bool has_paths() const {
    return !is_bytecode && (!path.empty() || !options.empty());
  }
  [[nodiscard]] std::string name() const { return path.empty() ? "kernel.cu" : path; }
  [[nodiscard]] Result<> check() const;
  [[nodiscard]] KernelLanguage language() const;
};

// The name that diagnostics give to the line that instantiates the entry.
constexpr std::string_view entry_line_name = "<cukiln entry>";

// The source, after the strides and before that line, which has `code`.
std::string translation_unit(const KernelRequest& request, KernelLanguage language,
                             std::string_view code);

}  // namespace cukiln
