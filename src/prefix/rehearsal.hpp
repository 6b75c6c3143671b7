// A copy of the project's code that makes the front end instantiate what the real code will need.
// It is never compiled into anything: it has no kernel and nothing external, and it stands in
// namespaces that no other code can name or reach.
#pragma once

#include "prefix/harmless.hpp"

namespace cukiln {

// `declarations` are those of `tail`, and are harmless.
std::string write_rehearsal(const LibraryNames& library, std::string_view tail,
                            const std::vector<Declaration>& declarations);

// A kernel of the library's would stay behind from the rehearsal, and so would a device variable.
Result<> check_can_rehearse(const std::vector<Declaration>& declarations);

}  // namespace cukiln
