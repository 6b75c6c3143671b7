// One HTML file with a timeline, a flame graph and tables. Its sources are in web/.
#pragma once

#include "profile/views.hpp"

namespace cukiln {

struct PageContent {
  std::string title;
  Words headline;
  Words remarks;
  const Timeline& timeline;
  const std::vector<View>& tables;
};

std::string to_page(const PageContent& content);

}  // namespace cukiln
