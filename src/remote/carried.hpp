// What an entry of the shared store holds. Every structure here is a stored format, version 1.
#pragma once

#include <tuple>
#include <vector>

#include "base/hash.hpp"

namespace cukiln {

struct CarriedFile {
  // Says how it can be moved to other paths. Stored by number.
  enum class Form : std::uint8_t {
    opaque = 0,        // It cannot.
    preprocessed = 1,  // Once stored, only the line markers that enter a file.
    ptx = 2,
    cubin = 3,
    object = 4,
  };

  Form form = Form::opaque;
  std::string content;

  static auto fields(auto& self) { return std::tie(self.form, self.content); }
};

struct CarriedStage {
  std::vector<CarriedFile> files{};
  std::string out{};
  std::string err{};
  Digest fat_binary{};  // Of the one that a host compile took in; zero if it took none.

  static auto fields(auto& self) {
    return std::tie(self.files, self.out, self.err, self.fat_binary);
  }
};

// The outputs of a compile's stages.
struct Carried {
  Words roots{};       // Where it was made.
  Words module_ids{};  // Their stems.
  std::vector<CarriedStage> stages{};
  double cpu_seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.roots, self.module_ids, self.stages, self.cpu_seconds);
  }
};

// A root that cannot be moved: the entry serves only those who have it at the same path.
struct Pin {
  std::uint64_t root = 0;
  std::string path;
  std::string reason;

  static auto fields(auto& self) { return std::tie(self.root, self.path, self.reason); }
};

// Keeps the first reason for each root.
class Pins {
 public:
  explicit Pins(Words roots, std::vector<Pin> pins = {})
      : roots_(std::move(roots)), pins_(std::move(pins)) {}

  void pin_all(const std::string& reason);
  // Those that the bytes mention, or the source text.
  void pin_mentioned(std::string_view bytes, const std::string& reason);
  void pin_mentioned_in_source(std::string_view text, const std::string& reason);
  [[nodiscard]] const std::vector<Pin>& list() const { return pins_; }

 private:
  template <class Predicate>
  void pin_if(const Predicate& applies, const std::string& reason);

  Words roots_;
  std::vector<Pin> pins_;
};

}  // namespace cukiln
