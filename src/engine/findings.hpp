// What a compile came to depend on, and what it has to say for itself. Safe from many threads.
#pragma once

#include <mutex>
#include <set>

#include "base/result.hpp"
#include "cache/dependencies.hpp"

namespace cukiln {

struct Account {
  std::set<std::string> reused;  // As the log names them, and "remote" for the shared store.
  std::set<std::string_view> slow_because;
  Words notes;
  std::string remarks;  // Printed after the compiler's messages, and never stored with them.
};

class Findings {
 public:
  void depend_on(const Dependencies& dependencies);
  // For the preprocessors, whose output shows all that follows from it.
  void depend_for_text_on(const Dependencies& dependencies);
  // For work that every machine does for itself, such as asking for the plan and linking.
  void depend_here_on(const Dependencies& dependencies);
  void reused(const std::string& what);
  void note(const std::string& text);
  // Counts the error's reason, and notes its words after `subject`.
  void note(std::string_view subject, const Error& error);
  void remark(const std::string& text);

  [[nodiscard]] Dependencies dependencies() const;
  [[nodiscard]] Dependencies dependencies_anywhere() const;
  [[nodiscard]] Dependencies dependencies_after_preprocessing() const;
  [[nodiscard]] Account account() const;

 private:
  mutable std::mutex mutex_;
  Dependencies anywhere_;
  Dependencies for_text_;
  Dependencies here_;
  Account account_;
};

}  // namespace cukiln
