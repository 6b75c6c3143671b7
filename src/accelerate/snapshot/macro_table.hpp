// The preprocessor's state at the end of a prefix, as a source text that sets it up again.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace cukiln {

// Append it to the prefix for the run that gives `history`.
constexpr std::string_view counter_probe = "\ncukiln_counter __COUNTER__\n";

// `history` is the output of -E -dD, which tells where each macro came from but misses what
// `#pragma pop_macro` restores. `final_table` is the output of -E -dM, which has just the end
// state.
Result<std::string> make_macro_replay(std::string_view history, std::string_view final_table);

// `#pragma GCC poison` leaves no trace in either. This repeats those in a header's text.
std::string repeat_poison_pragmas(std::string_view header);

}  // namespace cukiln
