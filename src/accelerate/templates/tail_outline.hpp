// The declarations that a kernel's own file adds after its headers. A template compiled without
// that file must not be able to tell that they are missing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"
#include "formats/token_range.hpp"

namespace cukiln {

struct DeviceBody {
  Tokens tokens;           // Between the braces of a kernel or a device-only function.
  Words using_directives;  // In force at its start.
};

// In the global namespace, where argument-dependent lookup from a header's template can find it.
struct GlobalDeclaration {
  std::string_view name;  // Empty for an operator or a using-directive, which always matter.
  std::string text;       // Without a body.
};

struct TailOutline {
  std::vector<DeviceBody> bodies;
  std::vector<GlobalDeclaration> globals;
  // Classes, enumerations and namespaces that must be new: one that the headers know too would be
  // completed or reopened here.
  Words must_be_new;
};

// The tail's tokens without its directives. Fails for a pragma that could reach an instantiation.
Result<std::vector<Token>> code_tokens(std::string_view tail);

// Fails for a specialisation, a definition of something that the headers declare, and any
// declaration that it cannot read. Namespaces may nest 64 deep.
Result<TailOutline> outline_tail(Tokens tokens);

}  // namespace cukiln
