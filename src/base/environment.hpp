// A set of environment variables, as a value.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cukiln {

class Environment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  static Environment current();
  // The inverse of assignments().
  static Environment from(const Words& assignments);

  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  // "" if the variable is not set.
  [[nodiscard]] std::string get(std::string_view name) const { return find(name).value_or(""); }
  void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
  void unset(const std::string& name) { variables_.erase(name); }

  // In a list with ':' between its items.
  void put_first(const std::string& name, const std::string& item);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  // "NAME=value" for each variable.
  [[nodiscard]] Words assignments() const;
  // The paths at which a shell would look for `program`, in order.
  [[nodiscard]] Words search_path(const std::string& program) const;
  // The first of those that is a program, or "".
  [[nodiscard]] std::string find_program(const std::string& program) const;

 private:
  Variables variables_;
};

}  // namespace cukiln
