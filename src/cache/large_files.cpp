#include "cache/large_files.hpp"

#include <sys/stat.h>

#include <map>

#include "cache/recording.hpp"

namespace cukiln {
namespace {

bool has_digest(const Fact& fact) {
  return fact.kind == Fact::Kind::large_file && fact.content != Digest{};
}

Stamp stamp_of_copy(const Fact& fact, const Store& store) {
  struct stat status {};
  if (stat(fact.subject.c_str(), &status) != 0 || hook::stamp_of(status) == fact.stamp)
    return fact.stamp;
  Dependencies seen;
  observe_path(fact.subject, seen);
  if (seen.unrepeatable() || seen.facts().size() != 1) return fact.stamp;
  const Fact& now = seen.facts().front();
  // An image's layers keep only whole seconds.
  const bool is_copy = now.stamp.size == fact.stamp.size &&
                       Likeness::of_file({}, now.stamp) == Likeness::of_file({}, fact.stamp) &&
                       content_of(now, store, true) == fact.content;
  return is_copy ? now.stamp : fact.stamp;
}

}  // namespace

bool keeps_portable_results(const Environment& environment) {
  return parse_switch(trim(environment.get(portable_variable))).value_or(false);
}

Result<Digest> content_of(const Fact& fact, const Store& store, bool may_remember) {
  if (fact.kind == Fact::Kind::file) return fact.content;
  const Digest key =
      KeyBuilder("content").add(fact.subject).add(Encoder().put(fact.stamp).bytes()).key();
  if (const auto known = store.get(key)) return Decoder(*known).get<Digest>();
  const Descriptor file = TRY(open_file(fact.subject, O_RDONLY | O_NONBLOCK));
  const auto digest = digest_of_file(file.get());
  struct stat status {};
  if (!digest || fstat(file.get(), &status) != 0 || hook::stamp_of(status) != fact.stamp)
    return fail("{} is changing", fact.subject);
  if (may_remember) store.put(key, Encoder().put(*digest).bytes());
  return *digest;
}

Dependencies with_digests(const Dependencies& dependencies, const Store& store) {
  Dependencies result;
  for (Fact fact : dependencies.facts()) {
    if (fact.kind == Fact::Kind::large_file)
      fact.content = content_of(fact, store, true).value_or(Digest{});
    result.add(std::move(fact));
  }
  return result;
}

Dependencies with_stamps_of_copies(Dependencies stored, const Store& store) {
  if (std::none_of(stored.facts().begin(), stored.facts().end(), has_digest)) return stored;
  Dependencies result;
  // Two paths to one file must lead to one copy.
  std::map<std::string, Stamp> copies;
  for (Fact fact : stored.facts()) {
    if (has_digest(fact)) {
      const auto [copy, is_new] = copies.try_emplace(Encoder().put(fact.stamp).bytes());
      if (is_new) copy->second = stamp_of_copy(fact, store);
      fact = {fact.kind, fact.subject, copy->second};
    }
    result.add(std::move(fact));
  }
  return result;
}

void hold_to_stamps(Dependencies& dependencies) {
  for (const Fact& fact : std::vector(dependencies.facts())) {
    if (fact.kind == Fact::Kind::file)
      dependencies.add({Fact::Kind::large_file, fact.subject, fact.stamp});
  }
}

}  // namespace cukiln
