// A value, or the reason why there is none.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace cukiln {

struct Failure {
  std::string message;
};

template <class T>
class [[nodiscard]] Expected {
 public:
  Expected(T value) : value_(std::move(value)) {}
  Expected(Failure failure) : error_(std::move(failure.message)) {}

  [[nodiscard]] bool has_value() const { return value_.has_value(); }
  explicit operator bool() const { return has_value(); }
  // Empty if there is a value.
  [[nodiscard]] const std::string& error() const { return error_; }

  // These throw std::runtime_error, with error() as its text, if there is no value.
  [[nodiscard]] const T& value() const& {
    return value_ ? *value_ : throw std::runtime_error(error_);
  }
  T value() && { return value_ ? std::move(*value_) : throw std::runtime_error(error_); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  const T* operator->() const { return &value(); }

 private:
  std::optional<T> value_;
  std::string error_;
};

// The value of what only succeeds or fails.
struct Done {};

}  // namespace cukiln
