// The source text on both sides of a compiled template. In the kernel, the callee becomes a
// function that is only declared, and whose mangled name carries the resolved template and argument
// types. A module defines that function to make the real call.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accelerate/templates/call_sites.hpp"

namespace cukiln {

// The file name that generated code has in diagnostics and line information.
constexpr std::string_view forwarder_file = "/cukiln_forwarder";

bool is_forwarder(std::string_view symbol);

// Whether a module's C text shows that a default argument, such as __builtin_LINE() or a
// source_location, has taken the forwarder's position for the caller's.
bool mentions_forwarder_position(std::string_view device_code);

class Forwarders {
 public:
  // `context` is the declarations from the file that a module must see too.
  Forwarders(std::string context, Words must_be_new)
      : context_(std::move(context)), must_be_new_(std::move(must_be_new)) {}

  // Equal for calls that the same module text serves, given equal types. It is in the symbol, so
  // one name never stands for two bodies.
  [[nodiscard]] std::uint64_t form_of(const CallSite& site) const;
  [[nodiscard]] static std::optional<std::uint64_t> form_in(const std::string& symbol);

  // The tail with the sites rewritten, each line where it was.
  [[nodiscard]] std::string kernel_tail(std::string_view tail,
                                        const std::vector<CallSite>& sites) const;
  [[nodiscard]] Result<std::string> module_tail(const CallSite& site,
                                                const std::string& symbol) const;

 private:
  std::string context_;
  Words must_be_new_;
};

}  // namespace cukiln
