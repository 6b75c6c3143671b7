#include "remote/survey.hpp"

#include "formats/preprocessed.hpp"
#include "prefix/anonymous_names.hpp"
#include "remote/path_uses.hpp"
#include "remote/relocation.hpp"

namespace cukiln {
namespace {

Result<> survey_preprocessed(std::string& text, bool knows_current_folder, Pins& pins) {
  const PathUses uses = find_path_uses(text);
  if (uses.asks_for_callers_path) pins.pin_all("the source has __builtin_FILE or source_location");
  for (const std::string_view literal : uses.computed_with)
    pins.pin_mentioned(
        literal, fmt::format("the code may compute with the string {}", literal.substr(0, 200)));
  for (const std::string_view path : uses.markers) {
    if (!knows_current_folder && !starts_with_one_of(path, {"/", "<"}))
      return fail("{} is a relative path, though the command has none", path);
  }
  AnonymousNames names;
  names.scan(text);
  if (names.can_reach_a_constant())
    pins.pin_all("the code may compute with the name of an anonymous namespace");
  std::string entries;
  for (LineWalker lines(text); lines.next();) {
    if (lines.marker() && lines.marker()->enters()) entries.append(lines.text()).push_back('\n');
  }
  text = std::move(entries);
  return {};
}

}  // namespace

Result<> survey_outputs(Carried& carried, bool knows_current_folder, Pins& pins) {
  using Form = CarriedFile::Form;
  const Roots here(carried.roots);
  const Roots elsewhere(Words(carried.roots.size(), "?"));
  const auto move = [&](std::string_view path) { return elsewhere.local(here.portable(path)); };
  const auto look_for_traces = [&](std::string& bytes, const char* reason) {
    pins.pin_mentioned(bytes, reason);
    if (!change_module_ids(bytes, carried.module_ids, carried.module_ids))
      pins.pin_all("its module id has an unknown form");
  };
  for (CarriedStage& stage : carried.stages) {
    std::string messages = here.move_in_text(stage.out + stage.err, elsewhere);
    look_for_traces(messages, "a message holds that path");
    for (CarriedFile& file : stage.files) {
      if (file.form == Form::preprocessed) {
        TRY(survey_preprocessed(file.content, knows_current_folder, pins));
      } else if (file.form == Form::ptx) {
        rewrite_ptx(file.content, move, [&](std::string& bytes) {
          look_for_traces(bytes, "the device code holds that path");
        });
      } else if (file.form == Form::object) {
        if (auto moved = rewrite_object(file.content, stage.fat_binary, "", move)) {
          look_for_traces(*moved, "the host code holds that path");
        } else {
          file.form = Form::opaque;
          pins.pin_all(moved.error().message);
        }
      } else if (file.form == Form::opaque) {
        pins.pin_all("its device code is not PTX");
      }
    }
  }
  return {};
}

}  // namespace cukiln
