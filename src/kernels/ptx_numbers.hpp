// The numbers in PTX that count through a whole module: of functions, calls, files and names.
#pragma once

#include <map>
#include <vector>

#include "base/text.hpp"

namespace cukiln {

// What a module's line information refers to, by number.
struct LineTables {
  std::map<std::string_view, std::string_view> files;
  std::map<std::string_view, std::string_view> strings;  // As rows of bytes.
};

class PtxNumbers {
 public:
  // Appends a function of another module, numbered as the next of this one.
  void append_function(std::string_view function, const LineTables& tables, std::string& text);

  [[nodiscard]] std::string file_directives() const;
  [[nodiscard]] std::string string_rows() const;

 private:
  struct Table {
    std::size_t number_of(std::string_view entry);
    std::map<std::string_view, std::size_t> numbers;
    std::vector<std::string_view> entries;
  };
  // A function's numbers of one kind keep their distances.
  struct Counter {
    std::size_t renumber(std::size_t old);
    std::size_t next = 0;
    std::optional<std::size_t> shift;
  };

  void append_location(std::string_view line, const LineTables& tables, std::string& text);
  void append_code(std::string_view line, std::string& text);

  std::size_t functions_ = 0;
  std::map<std::string_view, Counter> counters_;
  Table files_;
  Table strings_;
};

}  // namespace cukiln
