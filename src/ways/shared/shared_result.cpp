#include "ways/shared/shared_result.hpp"

#include "cache/large_files.hpp"
#include "formats/preprocessed.hpp"
#include "plan/dependency_file.hpp"
#include "remote/relocation.hpp"
#include "ways/ways.hpp"

namespace cukiln {
namespace {

using Form = CarriedFile::Form;

bool is_carried(const Plan& plan, const Stage& stage) {
  return stage.kind != StageKind::dependency_file && stage.kind != StageKind::fat_binary &&
         !belongs_to_link(plan, stage);
}

// Of a front end's outputs, those that go on to something other than the host compile.
Words carried_outputs(const Plan& plan, const Stage& stage) {
  if (stage.kind != StageKind::host_front_end && stage.kind != StageKind::device_front_end)
    return stage.outputs;
  Words outputs = stage.outputs;
  std::erase_if(outputs, [&](const std::string& path) {
    return std::none_of(plan.deliveries.begin(), plan.deliveries.end(),
                        [&](const Delivery& delivery) { return delivery.made_at == path; }) &&
           std::none_of(plan.stages.begin(), plan.stages.end(), [&](const Stage& reader) {
             return reader.kind != StageKind::host_compile && has_word(reader.inputs, path);
           });
  });
  return outputs;
}

Form form_of_output(const Stage& stage, std::string_view content) {
  if (stage.kind == StageKind::preprocess) return Form::preprocessed;
  if (stage.kind == StageKind::assemble) return Form::cubin;
  if (stage.kind == StageKind::host_compile) return Form::object;
  return content.starts_with("//") && contains(content, "\n.version ") ? Form::ptx : Form::opaque;
}

// Empty if the stage takes in none.
Result<std::string> fat_binary_for(const Plan& plan, const Stage& stage) {
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    if (plan.stages[stage.after[i]].kind == StageKind::fat_binary)
      return embedded_fat_binary(TRY(read_file(stage.inputs[i])));
  }
  return "";
}

Digest fat_binary_digest(std::string_view bytes) {
  return bytes.empty() ? Digest{} : digest_of(bytes);
}

// As far as the front ends wrote them down.
bool has_expected_module_ids(const Plan& plan, const Words& stems) {
  return std::all_of(plan.stages.begin(), plan.stages.end(), [&](const Stage& stage) {
    const auto id = read_file(stage.module_id_file());
    return !id || std::any_of(stems.begin(), stems.end(),
                              [&](const std::string& stem) { return id->starts_with(stem); });
  });
}

// Goes through the plan in its order, outside the runner: a failure there would end the compile.
class Replay {
 public:
  Replay(const Means& means, const Plan& plan, const PortablePlan& portable, Fetched fetched)
      : means_(means),
        plan_(plan),
        portable_(portable),
        fetched_(std::move(fetched)),
        origin_(fetched_.carried.roots) {}

  Result<std::vector<Messages>> run() {
    const Carried& carried = fetched_.carried;
    if (carried.roots.size() != portable_.roots.paths().size() ||
        carried.module_ids.size() != portable_.module_ids.size())
      return fail("its entry does not fit the plan");
    std::vector<Messages> messages;
    auto next = carried.stages.begin();
    for (const Stage& stage : plan_.stages) {
      if (is_carried(plan_, stage) && next == carried.stages.end())
        return fail("its entry does not fit the plan");
      messages.push_back(TRY(is_carried(plan_, stage) ? restore(stage, *next++) : run_here(stage)));
      if (stage.kind == StageKind::assemble) remember_origin(means_, stage);
    }
    means_.findings.depend_on(fetched_.dependencies);
    return messages;
  }

 private:
  [[nodiscard]] std::string move(std::string_view path) const {
    return portable_.roots.local(origin_.portable(path));
  }

  [[nodiscard]] std::string renamed(std::string bytes) const {
    change_module_ids(bytes, fetched_.carried.module_ids, portable_.module_ids);
    return bytes;
  }

  Result<Messages> run_here(const Stage& stage) {
    if (stage.kind == StageKind::dependency_file)
      return write_dependency_file(plan_.arguments, stage).map([] { return Messages{}; });
    Products products =
        TRY(means_.tools.run(stage.command, stage.outputs, {.leftovers = plan_.removed}))
            .products();
    if (stage.kind == StageKind::assemble) hold_to_stamps(products.dependencies);
    fetched_.dependencies.merge(products.dependencies);
    return std::move(products.messages);
  }

  [[nodiscard]] bool must_assemble(const Stage& stage, std::string_view cubin) const {
    const Words& roots = origin_.paths();
    return std::any_of(stage.inputs.begin(), stage.inputs.end(),
                       [&](const std::string& path) { return has_word(changed_ptx_, path); }) ||
           std::any_of(roots.begin(), roots.end(), [&](const std::string& root) {
             return move(root) != root && mentions(cubin, root);
           });
  }

  Result<Messages> restore(const Stage& stage, const CarriedStage& carried) {
    const Words outputs = carried_outputs(plan_, stage);
    if (outputs.size() != carried.files.size()) return fail("its entry does not fit the plan");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const CarriedFile& file = carried.files[i];
      if (file.form == Form::cubin && must_assemble(stage, file.content)) return run_here(stage);
      TRY(write_file(outputs[i], TRY(moved_file(stage, carried, file, outputs[i]))));
    }
    return Messages{renamed(origin_.move_in_text(carried.out, portable_.roots)),
                    renamed(origin_.move_in_text(carried.err, portable_.roots))};
  }

  [[nodiscard]] std::string moved_markers(std::string_view text) const {
    std::string result;
    for (LineWalker lines(text); lines.next();) {
      if (const auto& marker = lines.marker())
        result += fmt::format("# {} \"{}\"{}\n", marker->line, move(marker->file), marker->flags);
    }
    return result;
  }

  Result<std::string> moved_file(const Stage& stage, const CarriedStage& carried,
                                 const CarriedFile& file, const std::string& path) {
    bool has_moved = false;
    const auto move_path = [&](std::string_view old) {
      std::string moved = move(old);
      has_moved = has_moved || moved != old;
      return moved;
    };
    if (file.form == Form::preprocessed) return moved_markers(file.content);
    if (file.form == Form::cubin) return renamed(file.content);
    if (file.form == Form::ptx) {
      std::string ptx = rewrite_ptx(file.content, move_path,
                                    [&](std::string& bytes) { bytes = renamed(std::move(bytes)); });
      // The line table has the sources' times of change, which no condition holds.
      has_moved |= contains(ptx, "\n\t.file");
      // A new module id has the old one's length, so a cubin can take it without ptxas.
      if (has_moved || (means_.settings.exact && ptx != file.content)) changed_ptx_.push_back(path);
      return ptx;
    }
    const std::string fat_binary = TRY(fat_binary_for(plan_, stage));
    if (file.form == Form::object) {
      // The fat binary goes in last, since it has the new names already.
      const std::string placeholder(fat_binary.size(), '\0');
      const std::string bare =
          TRY(rewrite_object(file.content, carried.fat_binary, placeholder, move_path));
      return rewrite_object(renamed(bare), fat_binary_digest(placeholder), fat_binary,
                            [](std::string_view same) { return std::string(same); });
    }
    if (fat_binary_digest(fat_binary) != carried.fat_binary)
      return fail("its host object has another fat binary");
    return file.content;
  }

  Means means_;
  const Plan& plan_;
  const PortablePlan& portable_;
  Fetched fetched_;
  Roots origin_;
  Words changed_ptx_;
};

}  // namespace

SharedResult::SharedResult(const Means& means, const Plan& plan, const Digest& variety,
                           bool may_store)
    : means_(means), plan_(plan) {
  const bool is_kept_here = may_store && keeps_portable_results(means.tools.user_environment());
  if (!(is_kept_here || means.settings.remote.enabled()) || plan.arguments.keeps_intermediates())
    return;
  if (auto portable = make_plan_portable(means, plan, variety)) {
    portable_ = std::move(*portable);
    if (is_kept_here) local_.emplace(means, *portable_);
  } else if (means.settings.remote.enabled()) {
    means.findings.note("shared store", portable.error());
  }
}

std::optional<std::vector<Messages>> SharedResult::fetch() {
  if (!portable_) return std::nullopt;
  const PortablePlan& portable = *portable_;
  const auto replay = [&](Result<Fetched> found) -> Result<std::vector<Messages>> {
    return Replay(means_, plan_, portable, TRY(std::move(found))).run();
  };
  if (local_) {
    auto messages = replay(local_->find());
    if (messages) return std::move(*messages);
    means_.findings.note("another folder's compile", messages.error());
  }
  if (!means_.settings.remote.enabled()) return std::nullopt;
  auto messages = replay(remote_client(means_).find(portable.key, portable.roots.paths(),
                                                    means_.tools.cancellation()));
  if (!messages) {
    means_.findings.note("shared store", messages.error());
    return std::nullopt;
  }
  means_.findings.reused("remote");
  return std::move(*messages);
}

void SharedResult::offer(const std::vector<Messages>& by_stage) {
  if (!portable_) return;
  const PortablePlan& portable = *portable_;
  if (local_) {
    const auto saved = local_->save(make_offer(portable, by_stage));
    // The whole result has a note of its own for that.
    if (!saved && saved.error().reason != because::unrepeatable)
      means_.findings.note("not kept for other folders: " + saved.error().message);
  }
  if (!means_.settings.remote.enabled()) return;
  const auto offered = [&]() -> Result<> {
    const RemoteClient client = remote_client(means_);
    TRY(client.check_takes_offers());
    return client.offer(portable.key, portable.roots.paths(), TRY(make_offer(portable, by_stage)),
                        means_.tools.cancellation());
  }();
  if (!offered) means_.findings.note("shared store", offered.error());
}

Result<Offer> SharedResult::make_offer(const PortablePlan& portable,
                                       const std::vector<Messages>& by_stage) const {
  Dependencies dependencies = means_.findings.dependencies_anywhere();
  dependencies.settle();
  if (const auto& reason = dependencies.unrepeatable())
    return decline(because::unrepeatable, "not uploaded: {}", *reason);

  Pins pins = portable.pins;
  if (!has_expected_module_ids(plan_, portable.module_ids))
    pins.pin_all("its module id has an unknown form");
  Offer offer{.carried = {portable.roots.paths(), portable.module_ids},
              .dependencies = dependencies.encode(),
              .pins = pins.list(),
              .knows_current_folder = portable.knows_current_folder,
              .surveyed_sources = portable.sources};
  for (std::size_t index = 0; index < plan_.stages.size(); ++index) {
    const Stage& stage = plan_.stages[index];
    if (!is_carried(plan_, stage)) continue;
    CarriedStage carried{{},
                         by_stage[index].out,
                         by_stage[index].err,
                         fat_binary_digest(TRY(fat_binary_for(plan_, stage)))};
    for (const std::string& path : carried_outputs(plan_, stage)) {
      std::string content = TRY(read_file(path));
      carried.files.push_back({form_of_output(stage, content), std::move(content)});
    }
    offer.carried.stages.push_back(std::move(carried));
  }
  return offer;
}

}  // namespace cukiln
