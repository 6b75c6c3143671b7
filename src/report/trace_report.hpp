// A kernel trace's summary in words and tables.
#pragma once

#include "formats/json.hpp"
#include "report/sheet.hpp"

namespace cukiln {

Words trace_headline(const Json& summary);
std::vector<Sheet> trace_sheets(const Json& summary);
// `regions` gives the times beside the code, and may be empty.
Sheet code_sheet(const Json& code, const Json& regions);

// Compares launches and regions by their means. Fails for a summary that lacks a field.
Result<Json> compare_traces(const Json& before, const Json& after);
std::string trace_difference_text(const Json& difference, std::size_t top);

}  // namespace cukiln
