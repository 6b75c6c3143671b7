// A path in a line of preprocessed code pushes the rest of the line along by its length. Messages
// and line tables count columns in that line, so they can hold the length with no trace of the
// path.
#pragma once

#include <map>
#include <set>

#include "formats/preprocessed.hpp"
#include "remote/carried.hpp"

namespace cukiln {

// What PTX's .file and .loc directives say.
struct PtxColumns {
  std::set<std::string_view> paths;
  // By a file's base name and a line.
  std::map<std::pair<std::string_view, unsigned>, std::size_t> last_columns;
};

PtxColumns read_ptx_columns(std::string_view ptx);

class PathColumns {
 public:
  // `path` points into the walker's line.
  void add(const LineWalker& line, std::string_view path);

  void check_messages(std::string_view messages, Pins& pins) const;
  void check_line_table(const PtxColumns& table, Pins& pins) const;
  void check_host_object(std::string_view object, Pins& pins) const;

 private:
  struct Place {
    std::string file;  // Its base name.
    unsigned line = 0;
    std::size_t column = 0;
    bool precedes_code = false;
    std::string path;

    void pin(std::string_view what, Pins& pins) const;
  };

  std::vector<Place> places_;
};

}  // namespace cukiln
