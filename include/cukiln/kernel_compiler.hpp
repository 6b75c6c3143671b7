// Compiles kernels with no GPU. docs/kernel-compiler.md is the manual.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/expected.hpp"

#define CUKILN_EXPORT __attribute__((visibility("default")))

namespace cukiln {

class KernelBuild;

inline constexpr int default_opt_level = 3;
// A stride that is known only at run time.
inline constexpr std::int64_t dynamic_stride = -1;

struct BytecodeVersion {
  std::uint8_t major = 0;
  std::uint8_t minor = 0;
  std::uint16_t tag = 0;
};

struct Resources {
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;  // Static.
  std::uint32_t stack_bytes = 0;
  // tileiras reports no spills, so for a tile kernel these are known only if it has no stack.
  std::optional<std::uint32_t> spill_store_bytes;
  std::optional<std::uint32_t> spill_load_bytes;
};

// Each is made when it is first asked for. A view lasts while a copy of this object does, and in
// any case until clear_memory().
class CUKILN_EXPORT Artifacts {
 public:
  [[nodiscard]] bool is_tile() const;
  // Tile IR as text, or PTX.
  Expected<std::string_view> ir_text() const;
  Expected<std::string_view> bytecode() const;
  Expected<BytecodeVersion> bytecode_version() const;
  Expected<std::string_view> ptx() const;
  Expected<std::string_view> cubin() const;
  Expected<std::string_view> lowered_name() const;
  Expected<Resources> resources() const;
  // What the compilers have printed so far.
  [[nodiscard]] std::string log() const;

 private:
  friend class KernelCompiler;
  explicit Artifacts(std::shared_ptr<KernelBuild> build) : build_(std::move(build)) {}

  std::shared_ptr<KernelBuild> build_;
};

// A value that is cheap to copy and safe from many threads. Each setter gives a changed copy.
class CUKILN_EXPORT KernelCompiler {
 public:
  // CUDA C++ or CUDA Tile C++: the entry's declaration says which.
  KernelCompiler(std::string source, std::string entry);
  // The entry may be left out if the bytecode has only one.
  static KernelCompiler from_bytecode(std::string bytecode, std::string entry = "");
  // Either kind. It is read now, and compile() reports a failure.
  static KernelCompiler from_file(const std::string& path, std::string entry = "");

  // The entry's template arguments.
  [[nodiscard]] KernelCompiler generics(std::vector<std::string> arguments) const;
  // In the source, CUKILN_STRIDES(name) is this list of numbers.
  [[nodiscard]] KernelCompiler strides(
      std::map<std::string, std::vector<std::int64_t>> by_name) const;
  [[nodiscard]] KernelCompiler target(std::string name) const;
  // nvcc's for source, and tileiras's for bytecode.
  [[nodiscard]] KernelCompiler options(std::vector<std::string> words) const;
  [[nodiscard]] KernelCompiler opt_level(int level) const;

  [[nodiscard]] const std::string& target() const;
  // Runs the front end.
  Expected<Artifacts> compile() const;
  // Names the request, on any machine. Runs nothing.
  Expected<std::string> l1_cache_key() const;
  // Names the back end's input; for Tile IR it is cutile-rs's key. Runs no back end.
  Expected<std::string> l2_cache_key() const;

 private:
  struct State;
  explicit KernelCompiler(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  template <class Change>
  [[nodiscard]] KernelCompiler with(const Change& change) const;

  std::shared_ptr<const State> state_;
};

// Where this process's requests for a cubin were answered.
struct Stats {
  std::uint64_t memory_hits = 0;
  std::uint64_t store_hits = 0;
  std::uint64_t misses = 0;

  bool operator==(const Stats& other) const {
    return memory_hits == other.memory_hits && store_hits == other.store_hits &&
           misses == other.misses;
  }
  bool operator!=(const Stats& other) const { return !(*this == other); }
};

CUKILN_EXPORT Stats stats();
// How many cubins tileiras and ptxas have made for this process.
CUKILN_EXPORT std::uint64_t backend_compile_count();
CUKILN_EXPORT Expected<std::string> tileiras_fingerprint();
// cutile-rs's function of that name.
CUKILN_EXPORT std::string l2_key(std::string_view bytecode, BytecodeVersion version,
                                 std::string_view target, int opt_level,
                                 std::string_view fingerprint);
// Forgets the kernels that this process holds. The store keeps them.
CUKILN_EXPORT void clear_memory();

}  // namespace cukiln
