// The bytes of a PTX .section, some of which are symbols' addresses.
#pragma once

#include <set>
#include <span>

#include "formats/ptx_module.hpp"

namespace cukiln {

class SectionData {
 public:
  // A .b16, .b32 or .b64. Where it has a symbol, its bytes are zeros.
  struct Field {
    std::size_t offset = 0;
    std::size_t size = 0;
    std::string_view symbol;
  };

  static Result<SectionData> read(const PtxModule& module, std::string_view content);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // `write` leaves labels out.
  [[nodiscard]] bool has_label(std::string_view name) const { return labels_.contains(name); }
  // Little-endian. What is past the end reads as zeros.
  [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t size) const;
  // Those that start in the range.
  [[nodiscard]] std::span<Field> fields(std::size_t begin, std::size_t end);
  void set_number(std::size_t offset, std::size_t size, std::uint64_t value);
  // Appends the range as directives, with the widths that it came in.
  void write(std::size_t begin, std::size_t end, std::string& text);
  // An error that names the line of the byte.
  [[nodiscard]] tl::unexpected<Error> fault(std::size_t offset, std::string_view what) const;

 private:
  SectionData(const PtxModule& module, std::string_view content)
      : module_(&module), content_(content) {}
  // Gives where it stopped: at the end, or on the line that holds the byte `last`.
  Result<const char*> decode(std::size_t last);

  const PtxModule* module_;
  std::string_view content_;
  std::string bytes_;
  std::vector<Field> fields_;
  std::set<std::string_view> labels_;
};

}  // namespace cukiln
