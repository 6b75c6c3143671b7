// One HTML file with a timeline, a flame graph and tables. Its sources are in web/.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"
#include "profile/views.hpp"

namespace cukiln {

struct KernelContent {
  const trace::Trace& trace;
  const Json& summary;
};

// The timeline and tables are a compile's, and may be empty beside a kernel.
struct PageContent {
  std::string title;
  Words headline;
  Words remarks;
  const Timeline& timeline;
  const std::vector<View>& tables;
  const KernelContent* kernel = nullptr;
  Json overview{};  // The page opens on it, if there is one.
};

std::string to_page(const PageContent& content);
std::string profile_page(const Profile& profile);

}  // namespace cukiln
