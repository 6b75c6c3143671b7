#include "cache/dependencies.hpp"

#include <sys/stat.h>

#include <tuple>

#include "base/file.hpp"

namespace cukiln {
namespace {

// Stats a sorted run of paths through a descriptor of their folder. Walking each whole path again
// would be most of a cache hit's time.
class PathStatus {
 public:
  std::optional<struct stat> of(const std::string& path) {
    const std::size_t name = path.rfind('/') + 1;
    const std::string_view folder = std::string_view(path).substr(0, name);
    if (folder != folder_) {
      folder_ = folder;
      descriptor_ = Descriptor(open(folder_.c_str(), O_PATH | O_CLOEXEC));
    }
    struct stat status {};
    const int failed = descriptor_ && name < path.size()
                           ? fstatat(descriptor_.get(), &path[name], &status, 0)
                           : stat(path.c_str(), &status);
    if (failed != 0) return std::nullopt;
    return status;
  }

 private:
  std::string folder_;
  Descriptor descriptor_;
};

std::optional<std::string> find_appeared(const Fact& fact) {
  for (const std::string& name : fact.names) {
    const std::string path = fmt::format("{}/{}", fact.subject, name);
    if (path_exists(path)) return path + " appeared";
  }
  return std::nullopt;
}

std::optional<std::string> check_path(const Fact& fact, const std::optional<struct stat>& status) {
  if (status && hook::stamp_of(*status) == fact.stamp) return std::nullopt;
  if (fact.kind == Fact::Kind::absent) return find_appeared(fact);
  if (!status) return fact.subject + " is gone";
  bool same = false;
  if (fact.kind == Fact::Kind::folder) {
    same = S_ISDIR(status->st_mode);
  } else if (fact.kind == Fact::Kind::listing) {
    same = listing_digest(fact.subject) == fact.content;
  } else if (fact.kind == Fact::Kind::file && S_ISREG(status->st_mode) &&
             status->st_size == fact.stamp.size) {
    same = read_file(fact.subject).map(digest_of) == fact.content;
  }
  if (same) return std::nullopt;
  return fact.subject + " changed";
}

// Notices paths that were alike and now are not, or the reverse.
class LikenessWatch {
 public:
  void add(const Fact& fact, const Stamp& now) {
    if (fact.kind == Fact::Kind::file) {
      paths_.push_back({&fact, Likeness::of_file(fact.content, fact.stamp),
                        Likeness::of_file(fact.content, now)});
    } else if (fact.kind == Fact::Kind::folder && fact.stamp != Stamp{}) {
      paths_.push_back({&fact, Likeness::of_folder(fact.stamp), Likeness::of_folder(now)});
    }
  }

  [[nodiscard]] std::optional<std::string> find_change() const {
    if (std::all_of(paths_.begin(), paths_.end(),
                    [](const Path& path) { return path.then == path.now; }))
      return std::nullopt;
    std::map<Likeness, const Path*> first_then;
    std::map<Likeness, const Path*> first_now;
    for (const Path& path : paths_) {
      const Path* then = first_then.try_emplace(path.then, &path).first->second;
      const Path* now = first_now.try_emplace(path.now, &path).first->second;
      if (then != now &&
          (path.fact->kind == Fact::Kind::folder || may_be_once_only(path.fact->subject))) {
        return fmt::format("gcc {} takes {} for {}", then == &path ? "now" : "no longer",
                           path.fact->subject, (then == &path ? now : then)->fact->subject);
      }
    }
    return std::nullopt;
  }

 private:
  struct Path {
    const Fact* fact;
    Likeness then;
    Likeness now;
  };

  std::vector<Path> paths_;
};

// Notices a link that now leads to an equal file in another place. gcc names a system header by
// where its link leads, and so has looked at both paths.
class LinkWatch {
 public:
  void add(const Fact& fact, const Stamp& now) {
    if (fact.kind != Fact::Kind::file && fact.kind != Fact::Kind::large_file) return;
    files_.emplace_back(&fact, now);
    any_is_new_ |= now.inode != fact.stamp.inode || now.device != fact.stamp.device;
  }

  [[nodiscard]] std::optional<std::string> find_change() const {
    if (!any_is_new_) return std::nullopt;
    // A file is only known by its whole stamp: a reused stage's inode may be another file's by now.
    std::map<std::string, const std::pair<const Fact*, Stamp>*> firsts;
    for (const auto& file : files_) {
      const auto& [fact, now] = file;
      const auto& [other, other_now] =
          *firsts.try_emplace(Encoder().put(fact->stamp).bytes(), &file).first->second;
      if (fact->stamp != Stamp{} && now != other_now)
        return fmt::format("{} and {} are no longer one file", other->subject, fact->subject);
    }
    return std::nullopt;
  }

 private:
  std::vector<std::pair<const Fact*, Stamp>> files_;
  bool any_is_new_ = false;
};

// Kind, folder, name: files of one folder come together.
auto order_of(const Fact& fact) {
  const std::string_view path = fact.subject;
  const std::size_t name = path.rfind('/') + 1;
  return std::tuple(fact.kind, path.substr(0, name), path.substr(name));
}

}  // namespace

bool may_be_once_only(const std::string& path) {
  const auto text = read_file(path);
  return !text || contains(*text, "once");
}

Digest variable_digest(const Environment& environment, std::string_view name) {
  const auto value = environment.find(name);
  return value ? digest_of(*value) : Digest{};
}

Digest listing_digest(const std::string& folder) {
  return KeyBuilder("listing", KeyLife::lasting).add(list_folder(folder)).key();
}

void Dependencies::merge(const Dependencies& other) {
  facts_.insert(facts_.end(), other.facts_.begin(), other.facts_.end());
  if (other.unrepeatable_) mark_unrepeatable(*other.unrepeatable_);
}

void Dependencies::settle() {
  std::sort(facts_.begin(), facts_.end(),
            [](const Fact& left, const Fact& right) { return order_of(left) < order_of(right); });
  std::vector<Fact> joined;
  for (Fact& fact : facts_) {
    if (joined.empty() || order_of(joined.back()) != order_of(fact)) {
      joined.push_back(std::move(fact));
      continue;
    }
    Fact& kept = joined.back();
    if (kept.content != fact.content ||
        (kept.kind == Fact::Kind::large_file && kept.stamp != fact.stamp)) {
      mark_unrepeatable(fact.subject + " changed during the compile");
    }
    // Each list of names is known to be absent only under its own stamp of the folder.
    if (kept.kind == Fact::Kind::absent && kept.stamp != fact.stamp) kept.stamp = {};
    if (kept.kind == Fact::Kind::file && fact.stamp.changed > kept.stamp.changed)
      kept.stamp = fact.stamp;
    // A reused stage may have seen an earlier folder at this path.
    if (struct stat now{}; kept.kind == Fact::Kind::folder && kept.stamp != fact.stamp &&
                           stat(kept.subject.c_str(), &now) == 0)
      kept.stamp = folder_stamp(hook::stamp_of(now));
    kept.names.insert(kept.names.end(), fact.names.begin(), fact.names.end());
  }
  for (Fact& fact : joined) {
    std::sort(fact.names.begin(), fact.names.end());
    fact.names.erase(std::unique(fact.names.begin(), fact.names.end()), fact.names.end());
  }
  facts_ = std::move(joined);
}

void Dependencies::forget_folder(std::string_view path) {
  std::erase_if(facts_, [&](const Fact& fact) { return is_inside(fact.subject, path); });
}

void Dependencies::forget_file(std::string_view path) {
  std::erase_if(facts_, [&](const Fact& fact) { return fact.subject == path; });
}

void Dependencies::mark_unrepeatable(std::string reason) {
  if (!unrepeatable_) unrepeatable_ = std::move(reason);
}

std::optional<std::string> Dependencies::find_change(const Environment& environment) const {
  PathStatus statuses;
  LikenessWatch likenesses;
  LinkWatch links;
  for (const Fact& fact : facts_) {
    if (fact.kind == Fact::Kind::variable) {
      if (variable_digest(environment, fact.subject) != fact.content) {
        return fmt::format("the variable {} changed", fact.subject);
      }
    } else {
      const auto status = statuses.of(fact.subject);
      if (auto change = check_path(fact, status)) return change;
      if (!status) continue;
      likenesses.add(fact, hook::stamp_of(*status));
      links.add(fact, hook::stamp_of(*status));
    }
  }
  if (auto change = links.find_change()) return change;
  return likenesses.find_change();
}

std::string Dependencies::encode() const {
  Encoder encoder;
  for (const Fact& fact : facts_) {
    encoder.put(fact.kind).put_text(fact.subject).put(fact.stamp).put(fact.content);
    encoder.put_text(join(fact.names, "/"));
  }
  return encoder.bytes();
}

std::optional<Dependencies> Dependencies::decode(std::string_view bytes) {
  Dependencies result;
  result.facts_.reserve(bytes.size() / sizeof(Fact));
  Decoder decoder(bytes);
  while (decoder.has_more()) {
    Fact fact{decoder.get<Fact::Kind>(), std::string(decoder.get_text()), decoder.get<Stamp>(),
              decoder.get<Digest>()};
    if (const std::string_view names = decoder.get_text(); !names.empty())
      fact.names = split(names, '/');
    if (fact.kind > Fact::Kind::absent) return std::nullopt;
    result.add(std::move(fact));
  }
  if (!decoder.ok()) return std::nullopt;
  return result;
}

}  // namespace cukiln
