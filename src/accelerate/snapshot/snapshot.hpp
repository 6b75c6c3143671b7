// A front end that has read a header prefix, seen from the compile that uses it.
// src/hook/snapshot_server.cpp is the other end.
#pragma once

#include <string>
#include <string_view>

#include "accelerate/workspace.hpp"

namespace cukiln {

class Snapshot {
 public:
  // Starts nothing. `command` has neutral names, and `prefix` must outlive the object.
  static Result<Snapshot> describe(const Workspace& workspace, Words command,
                                   std::string_view prefix);
  // The same headers under another command. It is given `module_id`, also yields `more_files`, and
  // reads the prefix through `edit`, which must follow from the command.
  using PrefixEdit = std::string (*)(std::string_view);
  [[nodiscard]] Snapshot with_command(Words command, std::string module_id, const Words& more_files,
                                      PrefixEdit edit = nullptr) const;

  // Compiles prefix + tail in a child of the snapshot, which is started if need be.
  Result<Products> run(Workspace& workspace, std::string_view tail) const;
  // The same through the store.
  Result<Products> compile(Workspace& workspace, std::string_view tail) const;
  void stop(const Store& store) const;
  void stop_if_ready(const Store& store) const;
  [[nodiscard]] bool is_running(const Store& store) const;

  [[nodiscard]] const Words& command() const { return command_; }
  [[nodiscard]] std::string_view prefix() const { return prefix_; }
  [[nodiscard]] const Digest& prefix_digest() const { return prefix_digest_; }
  [[nodiscard]] const Digest& tool() const { return tool_; }
  [[nodiscard]] Digest key() const;
  [[nodiscard]] bool makes_device_code() const { return has_word(command_, "-o"); }

 private:
  Snapshot() = default;
  [[nodiscard]] std::uint64_t expected_memory() const;
  [[nodiscard]] std::string address(const Store& store) const;
  [[nodiscard]] Result<std::string> prepare_folder(const Workspace& workspace,
                                                   std::string_view tail) const;
  [[nodiscard]] Result<Descriptor> start(const Workspace& workspace,
                                         const std::string& folder) const;

  Words command_;
  std::string_view prefix_;
  Digest prefix_digest_;
  Digest tool_;
  std::string module_id_;
  Words files_;
  PrefixEdit edit_ = nullptr;
};

// What a front end printed, when Snapshot::run fails because it refused the source.
std::string_view refusal_messages(const Error& error);

}  // namespace cukiln
