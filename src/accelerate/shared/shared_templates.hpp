// Compiled templates through the shared store. Their key has the headers' text but not their paths,
// which are put right in the PTX after the link.
#pragma once

#include "accelerate/snapshot/snapshot.hpp"
#include "remote/path_uses.hpp"

namespace cukiln {

class SharedTemplates {
 public:
  // `snapshot` is the one that compiles modules.
  SharedTemplates(Workspace& workspace, Snapshot snapshot)
      : workspace_(workspace), snapshot_(std::move(snapshot)) {}

  [[nodiscard]] bool enabled() const { return workspace_.options.remote.enabled(); }
  // Those that another machine has found costly.
  Words costly_among(const Words& families);
  std::optional<Products> fetch(const std::string& module_tail);
  // Once for each module that this store has made.
  void offer(const std::string& family, const std::string& module_tail, const Products& module);

 private:
  const PortableHeaders& headers();
  Words roots();
  Digest key_of(std::string_view purpose, std::string_view text);
  Digest mark_of(const std::string& family);
  Result<Products> try_fetch(const std::string& module_tail);

  Workspace& workspace_;
  Snapshot snapshot_;
  std::optional<PortableHeaders> headers_;
};

// Gives linked PTX this machine's paths for those that fetched modules brought along.
Result<std::string> with_local_paths(std::string ptx, const std::vector<Products>& modules,
                                     std::string_view kernel_tail);

}  // namespace cukiln
