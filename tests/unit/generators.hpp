#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.hpp"

namespace cukiln {

// Text made of pieces that mean something to a parser, which random bytes seldom do.
inline rc::Gen<std::string> text_of(const Words& pieces) {
  return rc::gen::map(rc::gen::container<Words>(rc::gen::elementOf(pieces)),
                      [](const Words& chosen) { return join(chosen, ""); });
}

}  // namespace cukiln
