// Errors are values: what can fail in normal use returns a Result.
#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include "base/reason.hpp"

namespace cukiln {

struct Messages {
  std::string out;
  std::string err;

  [[nodiscard]] bool empty() const { return out.empty() && err.empty(); }
  void append(const Messages& more) {
    out += more.out;
    err += more.err;
  }
};

struct Error {
  enum class Kind : std::uint8_t {
    fault,     // cukiln's own, or bad input to it.
    declined,  // Nothing is wrong, but a slower way must do the work.
    rejected,  // The compiler's own verdict on the source, which any way would reach.
  };

  std::string message;
  Kind kind = Kind::fault;
  Reason reason = because::trouble;
  Messages diagnostics{};  // Of a rejection, with its exit status.
  int status = 0;

  [[nodiscard]] bool is_rejection() const { return kind == Kind::rejected; }
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

template <class... Args>
tl::unexpected<Error> decline(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(
      Error{fmt::format(format, std::forward<Args>(args)...), Error::Kind::declined, reason});
}

// For what is too usual to need words.
inline tl::unexpected<Error> decline(Reason reason) {
  return tl::unexpected(Error{"", Error::Kind::declined, reason});
}

// For map_error: any failure of a step is this reason to decline.
inline auto as_decline(Reason reason) {
  return [reason](const Error& error) { return decline(reason, "{}", error.message).value(); };
}

inline tl::unexpected<Error> fail_system(std::string_view action, std::string_view subject,
                                         int code = errno) {
  return fail("cannot {} {}: {}", action, subject, std::generic_category().message(code));
}

template <class T>
T take_value(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace cukiln

// The value of a Result, or an early return of its error.
#define TRY(...)                                                 \
  __extension__({                                                \
    auto tried = (__VA_ARGS__);                                  \
    if (!tried) return tl::unexpected(std::move(tried.error())); \
    ::cukiln::take_value(tried);                                 \
  })
