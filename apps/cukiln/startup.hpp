// What the program does to its own environment before any command reads it.
#pragma once

#include "base/environment.hpp"

namespace cukiln {

// Sets the variables that the settings files give, and passes NO_COLOR on to the compilers.
void prepare_environment(const Words& words);

// For another machine, which reads its own files.
Environment without_file_settings(Environment environment);
// For a user's program, which may log its environment. A cukiln beneath it reads the files again.
Environment without_file_secrets(Environment environment);

}  // namespace cukiln
