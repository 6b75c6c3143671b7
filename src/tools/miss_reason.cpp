#include "tools/miss_reason.hpp"

#include "base/identity.hpp"

namespace cukiln {
namespace {

Words describe(const Request& request, const Settings& settings, const NvccArguments& arguments) {
  Words parts{"the compiler " + request.program};
  for (const NvccOption& option : arguments.options()) parts.push_back(join(option.words, " "));
  if (settings.exact) parts.emplace_back("CUKILN_EXACT=1");
  if (settings.to_terminal) parts.emplace_back("messages to a terminal");
  if (settings.remote.is_signed()) parts.emplace_back("a team key");
  parts.push_back(fmt::format("cukiln {}", own_identity().substr(0, 8)));
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "LANG", "LC_ALL"}) {
    const std::string value = request.environment.get(name);
    if (!value.empty())
      parts.push_back(fmt::format("{} (digest {})", name, digest_of(value).hex().substr(0, 6)));
  }
  return parts;
}

Words only_in(const Words& these, const Words& those) {
  Words result;
  std::copy_if(these.begin(), these.end(), std::back_inserter(result),
               [&](const std::string& part) { return !has_word(those, part); });
  return result;
}

}  // namespace

std::string explain_new_request(const Store& store, const Request& request,
                                const Settings& settings, const NvccArguments& arguments) {
  const Digest key = KeyBuilder("last request", KeyLife::lasting)
                         .add(current_folder())
                         .add(arguments.inputs())
                         .key();
  const Words now = describe(request, settings, arguments);
  const auto stored = store.get(key);
  store.put(key, join(now, "\n"));
  if (!stored)
    return fmt::format("{} has not been compiled from this folder before",
                       join(arguments.inputs(), " "));

  const Words before = split(*stored, '\n');
  Words changes;
  if (const Words added = only_in(now, before); !added.empty())
    changes.push_back("added " + join(added, ", "));
  if (const Words removed = only_in(before, now); !removed.empty())
    changes.push_back("removed " + join(removed, ", "));
  if (!changes.empty()) return "the command changed: " + join(changes, "; ");
  return now == before ? "its last result was not stored, or was evicted or damaged"
                       : "the order of the options changed";
}

}  // namespace cukiln
