// A PTX module, read into declarations and statements that point into its text.
#pragma once

#include <map>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct PtxStatement {
  enum class Kind : std::uint8_t { instruction, directive, location, label, open, close };
  std::string_view text;  // Without its ';' or ':'.
  Kind kind = Kind::instruction;
  bool in_assembly = false;  // From an asm statement.
};

struct PtxLocation {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  auto operator<=>(const PtxLocation&) const = default;
};
PtxLocation location_of(const PtxStatement& location);

struct PtxFunction {
  std::string_view name;
  std::string_view head;  // All before the body.
  std::vector<std::string_view> parameters{};
  std::vector<PtxStatement> body{};  // Without its own braces.
  PtxLocation definition{};
  bool is_kernel = false;
  bool is_visible = false;
  bool is_weak = false;
};

struct PtxItem {
  enum class Kind : std::uint8_t { other, prototype, definition, section };
  Kind kind = Kind::other;
  std::string_view text;
  std::string_view name{};
  std::string_view content{};  // Between a section's braces.
};

struct PtxModule {
  std::string_view text;
  std::vector<PtxItem> items{};
  std::vector<PtxFunction> functions{};  // In the order of the items that define them.
  std::map<std::uint32_t, std::string> files{};

  // An error that names the line of `at`, which points into the text.
  [[nodiscard]] tl::unexpected<Error> fault(const char* at, std::string_view what) const;
};

Result<PtxModule> read_ptx_module(std::string_view text);

}  // namespace cukiln
