#include "engine/findings.hpp"

namespace cukiln {

void Findings::depend_on(const Dependencies& dependencies) {
  const std::lock_guard lock(mutex_);
  anywhere_.merge(dependencies);
}

void Findings::depend_for_text_on(const Dependencies& dependencies) {
  const std::lock_guard lock(mutex_);
  for_text_.merge(dependencies);
}

void Findings::depend_here_on(const Dependencies& dependencies) {
  const std::lock_guard lock(mutex_);
  here_.merge(dependencies);
}

void Findings::reused(const std::string& what) {
  const std::lock_guard lock(mutex_);
  account_.reused.insert(what);
}

void Findings::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  const std::string line = text.substr(0, text.find('\n'));
  if (!has_word(account_.notes, line)) account_.notes.push_back(line);
}

void Findings::note(std::string_view subject, const Error& error) {
  if (error.reason == because::not_applicable) return;
  if (!error.message.empty()) note(fmt::format("{}: {}", subject, error.message));
  const std::lock_guard lock(mutex_);
  account_.slow_because.insert(error.reason.name);
}

void Findings::remark(const std::string& text) {
  note(text);
  const std::lock_guard lock(mutex_);
  account_.remarks += fmt::format("cukiln: {}\n", text);
}

Dependencies Findings::dependencies() const {
  Dependencies all = dependencies_anywhere();
  const std::lock_guard lock(mutex_);
  all.merge(here_);
  return all;
}

Dependencies Findings::dependencies_anywhere() const {
  Dependencies all = dependencies_after_preprocessing();
  const std::lock_guard lock(mutex_);
  all.merge(for_text_);
  return all;
}

Dependencies Findings::dependencies_after_preprocessing() const {
  const std::lock_guard lock(mutex_);
  return anywhere_;
}

Account Findings::account() const {
  const std::lock_guard lock(mutex_);
  return account_;
}

}  // namespace cukiln
