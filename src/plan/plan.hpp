// A compile as nvcc would carry it out: stages, and the files that connect them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"
#include "base/result.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

enum class StageKind : std::uint8_t {
  preprocess,
  dependency_file,   // Done inside nvcc, so it has no command.
  host_front_end,    // cudafe++
  device_front_end,  // cicc
  assemble,          // ptxas
  fat_binary,
  device_link,
  host_compile,
  host_link,
  cxx_compile,  // Of a plain C++ file, with no nvcc.
  // These are only in a DividedPlan.
  device_back_end,
  empty_fat_binary,
  finished_object,
};

struct Stage {
  StageKind kind = StageKind::preprocess;
  Words command{};
  Words inputs{};  // Files that earlier stages make, other than the module id.
  Words outputs{};
  std::vector<std::size_t> after{};  // The stages that make `inputs`.
  // cicc needs the module id only late in its work, so this is not among `after`.
  std::optional<std::size_t> module_id_stage{};
  std::string transcript{};  // What `nvcc --verbose` prints before this stage's messages.
  // The host compile needs the stub only at its end, so this is among `inputs` but not `after`.
  std::optional<std::size_t> stub_stage{};
  Words whole_command{};        // Of the cicc that a back end is a half of.
  std::string module_id_end{};  // In the place of nvcc's process id, if that need not be there.

  [[nodiscard]] std::string name() const;
  // The stage that this one may start beside, and waits for when it opens that one's file.
  [[nodiscard]] std::optional<std::size_t> gate_stage() const {
    return stub_stage ? stub_stage : module_id_stage;
  }
  [[nodiscard]] std::string module_id_file() const {
    return word_after(command, "--module_id_file_name");
  }
};

// An output that is made in the scratch folder, and put in its place once all stages have passed.
struct Delivery {
  std::string made_at;
  std::string destination;
};

struct Plan {
  NvccArguments arguments;
  std::string warnings;   // nvcc's own.
  Environment variables;  // What nvcc sets for its tools.
  std::vector<Stage> stages;
  std::string closing_transcript;
  Words removed;  // Outputs that nvcc deletes by name.
  std::vector<Delivery> deliveries;
  bool has_threads = false;  // nvcc would run its stages side by side.
};

// Reads what `nvcc --dryrun` prints, and fails for anything in it that is not understood.
// `unset` are variables that nvcc's shell would expand to nothing.
Result<Plan> parse_plan(std::string_view dryrun, const Words& unset = {});

// Rewrites the plan to write nothing outside `scratch`, and fills in its deliveries.
Result<> confine_to(const std::string& scratch, Plan& plan);

// What nvcc would print for the first stages of the plan, or for all.
Messages in_nvcc_order(const Plan& plan, const std::vector<Messages>& by_stage);

// Each machine links for itself, with its own libraries and run paths.
bool belongs_to_link(const Plan& plan, const Stage& stage);

}  // namespace cukiln
