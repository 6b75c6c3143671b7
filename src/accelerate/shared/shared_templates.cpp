#include "accelerate/shared/shared_templates.hpp"

#include "accelerate/shared/portable_plan.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "remote/relocation.hpp"
#include "remote/wire.hpp"

namespace cukiln {
namespace {

// A fetched module has this file too: each header's path in its IR, then that header's path here.
constexpr const char* moved_paths_file = "moved paths";

}  // namespace

const PortableHeaders& SharedTemplates::headers() {
  if (headers_) return *headers_;
  const Digest key = KeyBuilder("portable headers 1").add(snapshot_.prefix_digest()).key();
  headers_ = wire::decode<PortableHeaders>(workspace_.store.get(key).value_or(""));
  if (!headers_)
    workspace_.store.put(key,
                         wire::encode(headers_.emplace(make_headers_portable(snapshot_.prefix()))));
  return *headers_;
}

Words SharedTemplates::roots() {
  Words paths = headers().paths;
  const Words toolkit = toolkit_folders(workspace_.plan());
  paths.insert(paths.end(), toolkit.begin(), toolkit.end());
  return paths;
}

Digest SharedTemplates::key_of(std::string_view purpose, std::string_view text) {
  const Roots toolkit(toolkit_folders(workspace_.plan()));
  Words command = snapshot_.command();
  command.front() = toolkit.portable(command.front());
  return shared_key(purpose, workspace_, toolkit)
      .add(command)
      .add(headers().digest)
      .add(text)
      .key();
}

Digest SharedTemplates::mark_of(const std::string& family) {
  return key_of("costly family",
                fmt::format("{} {}", workspace_.options.costly_template_seconds, family));
}

Words SharedTemplates::costly_among(const Words& families) {
  if (families.empty()) return {};
  std::vector<Digest> marks;
  for (const std::string& family : families) marks.push_back(mark_of(family));
  const auto found = remote_client(workspace_).find_marks(marks, workspace_.cancellation);
  if (!found) note_of_remote(workspace_, found.error());
  Words costly;
  for (std::size_t i = 0; found && i < families.size(); ++i) {
    if (std::find(found->begin(), found->end(), marks[i]) != found->end())
      costly.push_back(families[i]);
  }
  return costly;
}

std::optional<Products> SharedTemplates::fetch(const std::string& module_tail) {
  if (!enabled()) return std::nullopt;
  auto module = try_fetch(module_tail);
  if (!module) {
    note_of_remote(workspace_, module.error());
    return std::nullopt;
  }
  workspace_.reused("remote");
  return std::move(*module);
}

Result<Products> SharedTemplates::try_fetch(const std::string& module_tail) {
  Fetched fetched =
      TRY(remote_client(workspace_)
              .find(key_of("shared template", module_tail), roots(), workspace_.cancellation));
  Carried& carried = fetched.carried;
  const Words& local = headers().paths;
  if (carried.roots.size() != local.size() || carried.stages.size() != 1 ||
      carried.stages.front().files.size() != 1)
    return fail("its template does not fit the headers");
  Words moved;
  for (std::size_t i = 0; i < local.size(); ++i) {
    if (carried.roots[i] == local[i]) continue;
    if (has_word(local, carried.roots[i]))
      return fail("its template has {} for another header", carried.roots[i]);
    moved.insert(moved.end(), {carried.roots[i], local[i]});
  }
  CarriedStage& stage = carried.stages.front();
  const Roots there(carried.roots);
  const Roots here(local);
  return Products{
      .files = {{neutral_output, std::move(stage.files.front().content)},
                {moved_paths_file, wire::encode(moved)}},
      .messages = {there.move_in_text(stage.out, here), there.move_in_text(stage.err, here)},
      .cpu_seconds = carried.cpu_seconds,
      .dependencies = std::move(fetched.dependencies),
      .from_store = true};
}

void SharedTemplates::offer(const std::string& family, const std::string& module_tail,
                            const Products& module) {
  if (!enabled() || !module.content_of(moved_paths_file).empty()) return;
  const RemoteClient client = remote_client(workspace_);
  Dependencies dependencies = module.dependencies;
  dependencies.settle();
  if (dependencies.unrepeatable() || !client.check_takes_offers()) return;
  const Digest key = key_of("shared template", module_tail);
  const bool was_offered = workspace_.store.seen_before(
      KeyBuilder("offered").add(workspace_.options.remote.address()).add(key).key());
  if (was_offered && module.from_store) return;

  const CarriedStage stage{
      {{CarriedFile::Form::opaque, std::string(module.content_of(neutral_output))}},
      module.messages.out,
      module.messages.err};
  const auto offered = client.offer(key, roots(),
                                    {.carried = {headers().paths, {}, {stage}, module.cpu_seconds},
                                     .dependencies = dependencies.encode(),
                                     .marks = {mark_of(family)}});
  if (!offered) note_of_remote(workspace_, offered.error());
}

Result<std::string> with_local_paths(std::string ptx, const std::vector<Products>& modules,
                                     std::string_view kernel_tail) {
  std::map<std::string, std::string, std::less<>> paths;
  for (const Products& module : modules) {
    const Words moved = wire::decode<Words>(module.content_of(moved_paths_file)).value_or(Words{});
    for (std::size_t i = 0; i + 1 < moved.size(); i += 2) {
      if (paths.emplace(moved[i], moved[i + 1]).first->second != moved[i + 1] ||
          contains(kernel_tail, moved[i]))
        return fail("a shared template has {} for another file", moved[i]);
    }
  }
  if (paths.empty()) return ptx;
  bool any_is_left = false;
  ptx = rewrite_ptx(
      ptx,
      [&](std::string_view path) {
        const auto found = paths.find(path);
        return found == paths.end() ? std::string(path) : found->second;
      },
      [&](std::string& bytes) {
        any_is_left |= paths.contains(std::string_view(bytes).substr(0, bytes.find('\0')));
      });
  if (any_is_left) return fail("a shared template holds another machine's path");
  return ptx;
}

}  // namespace cukiln
