// A device compile in which costly template calls come from the store, and are linked in by LTO.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "accelerate/shared/shared_templates.hpp"
#include "accelerate/snapshot/snapshot.hpp"
#include "accelerate/templates/call_costs.hpp"
#include "accelerate/templates/forwarder.hpp"
#include "accelerate/templates/header_index.hpp"

namespace cukiln {

class LinkedCompile {
 public:
  LinkedCompile(Workspace& workspace, const Snapshot& snapshot, std::string_view tail);

  // What Snapshot::compile would give. Nothing if no call qualifies; the reasons are noted.
  std::optional<Products> attempt();
  // Call it when the file has then compiled in the ordinary way, in that much CPU time.
  void learn_from_whole_compile(double seconds);

 private:
  Result<> read_tail();
  Result<> check_toolkit();
  const HeaderIndex& index();
  [[nodiscard]] bool names_a_template(const CallSite& site);
  bool is_shared(const CallSite& site);
  void learn_from_other_machines();
  Result<Forwarders> make_forwarders();
  Result<Products> compile_and_link();
  // Nothing if some sites were dropped, and the kernel must be compiled again without them.
  Result<std::optional<Products>> compile_kernel(const Forwarders& forwarders);
  Result<std::optional<std::vector<Products>>> gather_modules(const Forwarders& forwarders,
                                                              const Products& kernel);
  Result<Products> module_for(const Forwarders& forwarders, const CallSite& site,
                              const std::string& symbol);
  Result<Products> link(Products kernel, const std::vector<Products>& modules);
  void decline(const std::string& family, const std::string& reason);

  Workspace& workspace_;
  const Snapshot& snapshot_;
  std::string_view tail_;
  CallCosts costs_;
  SharedTemplates shared_;
  std::vector<Token> tokens_;
  TailOutline outline_;
  std::vector<CallSite> sites_;
  std::vector<CallSite> chosen_;
  std::optional<HeaderIndex> index_;
  std::optional<Error> obstacle_;  // Why this file can link nothing.
  std::map<std::string, std::optional<Descriptor>> first_sights_;
  Words link_command_;
  Words built_here_;  // Symbols whose modules this compile made.
  // Cleared only once the file is known to compile: the fault may be the user's own error.
  std::map<std::string, std::string> declined_;
};

}  // namespace cukiln
