// Calls as text, as JSON and as a page. docs/calls.md gives the JSON's fields.
#pragma once

#include "debug/calls/questions.hpp"

namespace cukiln {

struct CallsOptions {
  unsigned depth = 1000;
  bool all = false;
  bool full_names = false;

  [[nodiscard]] bool shows(const CallIndex& index, const CallNode& caller, const Call& call) const {
    return all || is_usually_shown(index, caller, call);
  }
};

std::string tree_text(const CallIndex& index, const CallsOptions& options);
std::string answer_text(const CallIndex& index, const CallsAtLine& answer,
                        const CallsOptions& options);
std::string tree_json(const CallIndex& index, const CallsOptions& options);
std::string answer_json(const CallIndex& index, const CallsAtLine& answer);
std::string calls_page(const CallIndex& index, const CallsOptions& options);

}  // namespace cukiln
