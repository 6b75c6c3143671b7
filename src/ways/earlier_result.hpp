// The result of another command that made the same bytes: one with another output, current folder
// or PATH, or whose source differed only in comments and the like.
#pragma once

#include "engine/workspace.hpp"
#include "plan/plan.hpp"

namespace cukiln {

class EarlierResult {
 public:
  // `variety` is whatever else changes what the stages make.
  EarlierResult(const Means& means, const Plan& plan, const Digest& variety);

  // Each leaves the plan's deliveries in place, and gives its stages' messages. The second needs
  // the preprocessors' outputs, and gives no message of theirs.
  std::optional<std::vector<Messages>> find_by_files();
  std::optional<std::vector<Messages>> find_by_code();

  // Call it when the deliveries are in place. `was_compiled`: every stage has run.
  void save(const std::vector<Messages>& by_stage, bool was_compiled) const;

 private:
  [[nodiscard]] KeyBuilder key_of_commands(std::string_view purpose, bool with_preprocessors) const;
  [[nodiscard]] std::string folder_in_outputs(const Dependencies& dependencies) const;
  [[nodiscard]] Result<std::vector<Messages>> restore(const Digest& key, bool by_code) const;
  [[nodiscard]] Result<> store(const Digest& key, const std::vector<Messages>& by_stage,
                               Dependencies dependencies) const;

  Means means_;
  const Plan& plan_;
  Digest variety_;
  std::optional<Digest> files_key_;
  Descriptor lock_;  // So that equal work is done once.
  std::optional<Digest> code_key_;
};

}  // namespace cukiln
