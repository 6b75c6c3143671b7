// Encodes a structure that lists its members in a static `fields(self)`, in that order.
#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "base/codec.hpp"

namespace cukiln::wire {

template <class T>
void write(Encoder& encoder, const T& value) {
  if constexpr (requires { T::fields(value); }) {
    std::apply([&](const auto&... field) { (write(encoder, field), ...); }, T::fields(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    encoder.put_text(value);
  } else if constexpr (requires { value.begin(); }) {
    encoder.put<std::uint64_t>(value.size());
    for (const auto& element : value) write(encoder, element);
  } else {
    encoder.put(value);
  }
}

template <class T>
void read(Decoder& decoder, T& value) {
  if constexpr (requires { T::fields(value); }) {
    std::apply([&](auto&... field) { (read(decoder, field), ...); }, T::fields(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = decoder.get_text();
  } else if constexpr (requires { value.begin(); }) {
    for (auto left = decoder.get<std::uint64_t>(); left > 0 && decoder.ok(); --left)
      read(decoder, value.emplace_back());
  } else if constexpr (std::is_same_v<T, bool>) {
    value = decoder.get<std::uint8_t>() != 0;
  } else {
    value = decoder.get<T>();
  }
}

template <class T>
std::string encode(const T& value) {
  Encoder encoder;
  write(encoder, value);
  return encoder.bytes();
}

// Nothing unless the bytes are exactly one value.
template <class T>
std::optional<T> decode(std::string_view bytes) {
  Decoder decoder(bytes);
  T value{};
  read(decoder, value);
  if (!decoder.ok() || decoder.has_more()) return std::nullopt;
  return value;
}

}  // namespace cukiln::wire
