// The host object is compiled around an empty fat binary, so that it neither waits for the device's
// code nor changes with it.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

// True if the host code is new, so that no store has its object, and the stub can be waited for.
bool can_start_before_stub(const StageJob& job);
// The compiler reads the headers meanwhile. It declines if the compile must be made in the usual
// way.
Result<Products> compile_before_stub(const StageJob& job);

// Few edits change the stub, so a compile can go ahead with the source's last one.
class LastStub {
 public:
  explicit LastStub(const StageJob& job);

  // Nothing if its lines would show in the object.
  [[nodiscard]] std::optional<std::string> find() const;
  // These two need the real one.
  [[nodiscard]] bool is_like(std::string_view guess) const;
  void save() const;
  [[nodiscard]] std::string_view name() const { return base_name(path_); }

 private:
  const StageJob& job_;
  std::string path_;
  Digest key_;
};

extern const Way empty_fat_binary_way;
// The stage's inputs are the object, the empty fat binary and the real one.
extern const Way finished_object_way;

}  // namespace cukiln
