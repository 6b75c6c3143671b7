#include "ways/shared/portable_plan.hpp"

#include "formats/module_id.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "ways/snapshot/neutral_names.hpp"

namespace cukiln {
namespace {

bool is_host_tool(const Stage& stage) {
  return stage.kind == StageKind::preprocess || stage.kind == StageKind::host_compile;
}

bool has_device_debug_flag(const Stage& stage) {
  return stage.kind == StageKind::device_front_end &&
         (has_word(stage.command, "-g") || has_word(stage.command, "--device-debug"));
}

// The part of a word that may be a path, where its only use is as a path or as a string. Else
// empty.
std::string_view path_in(std::string_view previous, std::string_view word) {
  const auto up_to = [](std::string_view rest, char end) { return rest.substr(0, rest.find(end)); };
  if (previous == "-D" || word.starts_with("-D")) {
    const std::string_view value = word.substr(up_to(word, '=').size());
    return value.starts_with("=\"") ? up_to(value.substr(2), '"') : "";
  }
  for (const std::string_view option :
       {"-ffile-prefix-map=", "-fmacro-prefix-map=", "-fdebug-prefix-map="}) {
    if (word.starts_with(option)) return up_to(word.substr(option.size()), '=');
  }
  for (const std::string_view option : {"-I", "-isystem", "-iquote", "-idirafter", "--ident="}) {
    if (word.starts_with(option)) return word.substr(option.size());
  }
  return word.starts_with('-') || contains(previous, "seed") ? "" : word;
}

// The folders that the commands name.
class FolderList {
 public:
  FolderList(const Means& means, const Plan& plan, std::string current)
      : scratch_(means.tools.scratch().path()),
        current_(std::move(current)),
        folders_(toolkit_folders(plan)) {}

  void add_current_folder() {
    uses_current_ = true;
    folders_.insert(folders_.end(), {current_, current_folder()});
  }

  void add_stage(const Stage& stage) {
    const Words& command = stage.command;
    if (records_current_folder(stage)) add_current_folder();
    add_file(word_after(command, "--orig_src_path_name"));
    for (std::size_t i = 1; is_host_tool(stage) && i < command.size(); ++i) {
      const std::string& previous = command[i - 1];
      if (previous == "-D" || command[i].starts_with("-D")) continue;
      const std::string path(path_in(previous, command[i]));
      if (previous == "-include") {
        add_file(path);
      } else if (path != command[i] ||
                 is_one_of(previous, {"-I", "-isystem", "-iquote", "-idirafter"})) {
        add_folder(path);
        // gcc resolves the links in the paths of system headers.
        if (previous == "-isystem" && path.starts_with('/') && !is_inside(path, folders_.front()))
          add_folder(real_path(path));
      }
    }
  }

  void add_file(const std::string& path) {
    if (!path.empty() && path_exists(path)) add_folder(folder_of(path));
  }

  [[nodiscard]] bool uses_current() const { return uses_current_; }
  [[nodiscard]] Roots roots() const { return Roots::outermost(folders_); }

 private:
  // A root must exist, or its absence would be recorded in the folder above it.
  void add_folder(const std::string& path) {
    if (path.empty() || path.starts_with(scratch_) || !path_exists(path)) return;
    if (path.starts_with('/')) return folders_.push_back(enclosing_folder(path));
    add_current_folder();
    folders_.push_back(enclosing_folder(fmt::format("{}/{}", current_, path)));
  }

  std::string scratch_;
  std::string current_;
  Words folders_;
  bool uses_current_ = false;
};

void add_command(const Means& means, const Stage& stage, PortablePlan& portable, KeyBuilder& key) {
  key.add(stage.command.size());
  std::string previous;
  for (const std::string& original : stage.command) {
    std::string word = means.tools.scratch().without_path(original);
    const std::string_view path = path_in(previous, word);
    const bool is_below_a_root = portable.roots.find(path).has_value();
    if (is_below_a_root)
      word.replace(path.data() - word.data(), path.size(), portable.roots.portable(path));
    const std::string reason = fmt::format("the command has {}", original);
    portable.pins.pin_mentioned(word, reason);
    // Either could cut a path so that no search finds what is left of it.
    if (word.starts_with('@') || (contains(word, "prefix-map") && !is_below_a_root))
      portable.pins.pin_all(reason);
    // gcc's maps match text, so the one for /a/b also changes /a/bc.
    const Words& roots = portable.roots.paths();
    if (contains(original, "prefix-map") &&
        std::any_of(roots.begin(), roots.end(), [&](const std::string& root) {
          const std::string_view mapped = path_in(previous, original);
          return !mapped.empty() && root.starts_with(mapped) && !is_inside(root, mapped);
        })) {
      portable.pins.pin_all(reason);
      key.add("the map reaches another root");
    }
    key.add(word);
    previous = original;
  }
  if (has_device_debug_flag(stage))
    portable.pins.pin_all("-G writes it into the device's debug information");
  if (stage.kind != StageKind::preprocess && stage.inputs.empty())
    portable.pins.pin_all("an input is not CUDA source");
}

}  // namespace

Result<PortablePlan> make_plan_portable(const Means& means, const Plan& plan,
                                        const Digest& variety) {
  std::vector<const Stage*> stages;
  for (const Stage& stage : plan.stages) {
    if (!stage.command.empty() && !belongs_to_link(plan, stage)) stages.push_back(&stage);
  }
  if (stages.empty()) return decline(because::not_applicable);
  const Words inputs = plan.arguments.inputs();
  Words sources;
  std::copy_if(
      inputs.begin(), inputs.end(), std::back_inserter(sources), [&](const std::string& input) {
        return std::any_of(stages.begin(), stages.end(),
                           [&](const Stage* stage) { return has_word(stage->command, input); });
      });
  const std::string current = folder_as_cicc_sees_it(means.tools.user_environment());
  FolderList folders(means, plan, current);
  for (const std::string& source : sources) folders.add_file(source);
  for (const Stage* stage : stages) folders.add_stage(*stage);

  const Roots roots = folders.roots();
  PortablePlan portable{roots, {}, {}, Pins(roots.paths()), folders.uses_current()};
  KeyBuilder key = shared_key("shared result", means, plan, roots);
  key.add(variety).add(roots.paths().size()).add(means.settings.exact ? "exact" : "");
  key.add(folders.uses_current() ? Words{roots.portable(current), roots.portable(current_folder())}
                                 : Words{});
  for (const Stage* stage : stages) {
    add_command(means, *stage, portable, key);
    const std::string path = word_after(stage->command, "--orig_src_path_name");
    if (!path.empty())
      portable.module_ids.push_back(
          module_id_stem(path, word_after(stage->command, "--orig_src_file_name")));
  }
  // The conditions have them too. In the key, they keep the versions of a file from crowding it.
  for (const std::string& source : sources) {
    const std::string text = TRY(read_file(source));
    key.add(portable.sources.emplace_back(digest_of(text)));
    portable.pins.pin_mentioned_in_source(text,
                                          fmt::format("{} holds that path", base_name(source)));
  }
  portable.key = key.key();
  return portable;
}

bool records_current_folder(const Stage& stage) {
  if (is_host_tool(stage)) return has_host_debug_flag(stage.command);
  return has_device_debug_flag(stage) ||
         (has_word(stage.command, "-generate-line-info") &&
          std::any_of(stage.command.begin(), stage.command.end(), [](const std::string& word) {
            return is_one_of(word, {"-lto", "-olto", "-gen-opt-lto", "--emit-optix-ir"});
          }));
}

Words toolkit_folders(const Plan& plan) {
  const std::string folder = enclosing_folder(absolute_path(plan.variables.get("TOP")));
  return {folder, real_path(folder)};
}

KeyBuilder shared_key(std::string_view purpose, const Means& means, const Plan& plan,
                      const Roots& roots) {
  KeyBuilder key(purpose);
  // The two search paths are among an entry's conditions instead.
  Environment ambient = means.tools.user_environment();
  ambient.unset("LD_LIBRARY_PATH");
  add_ambient_variables(ambient, key);
  for (const auto& [name, value] : plan.variables.variables()) {
    // nvcc has put all but the first two into its commands.
    if (!is_one_of(name, {"PATH", "LD_LIBRARY_PATH", "INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES",
                          "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}))
      key.add(name).add(roots.portable(value));
  }
  return key;
}

RemoteClient remote_client(const Means& means) {
  RemoteClient client(means.store, means.settings.remote, means.settings.program);
  client.describe_machine(means.tools.user_environment(), means.tools.environment(),
                          means.settings.to_terminal);
  return client;
}

}  // namespace cukiln
