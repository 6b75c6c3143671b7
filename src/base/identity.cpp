#include "base/identity.hpp"

#include "base/embed.hpp"

namespace cukiln {

EMBED_FILE(own_identity, CUKILN_BUILD_FOLDER "/identity")

}  // namespace cukiln
