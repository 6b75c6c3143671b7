#include "remote/survey.hpp"

#include <span>

#include "prefix/anonymous_names.hpp"
#include "remote/columns.hpp"
#include "remote/path_uses.hpp"
#include "remote/relocation.hpp"

namespace cukiln {
namespace {

using Form = CarriedFile::Form;

class Survey {
 public:
  Survey(const Carried& carried, Pins& pins)
      : module_ids_(carried.module_ids),
        here_(carried.roots),
        elsewhere_(Words(carried.roots.size(), "?")),
        pins_(pins) {}

  Result<> read_preprocessed(std::string& text, bool knows_current_folder) {
    const PathUses uses = find_path_uses(text);
    if (uses.asks_for_callers_path)
      pins_.pin_all("the source has __builtin_FILE or source_location");
    for (const std::string_view literal : uses.computed_with)
      pins_.pin_mentioned(
          literal, fmt::format("the code may compute with the string {}", literal.substr(0, 200)));
    for (const std::string_view path : uses.markers) {
      if (!knows_current_folder && !starts_with_one_of(path, {"/", "<"}))
        return fail("{} is a relative path, though the command has none", path);
    }
    AnonymousNames names{.code_reads_names = uses.reads_type_names};
    names.scan(text);
    if (names.can_reach_a_constant())
      pins_.pin_all("the code may compute with the name of an anonymous namespace");
    for (const std::string_view literal : uses.printed) printed_.emplace(literal);

    std::string entries;
    std::array<std::span<const std::string_view>, 2> ahead{uses.printed, uses.pragmas};
    for (LineWalker lines(text); lines.next();) {
      if (lines.marker() && lines.marker()->enters()) entries.append(lines.text()).push_back('\n');
      for (auto& paths : ahead) {
        for (; !paths.empty() && paths[0].data() < text.data() + lines.end_offset();
             paths = paths.subspan(1))
          columns_.add(lines, paths[0]);
      }
    }
    text = std::move(entries);
    return {};
  }

  void read_outputs(CarriedStage& stage) {
    std::string messages = here_.move_in_text(stage.out + stage.err, elsewhere_);
    look_for_traces(messages, "a message holds that path");
    columns_.check_messages(messages, pins_);
    for (CarriedFile& file : stage.files) {
      if (file.form == Form::opaque) pins_.pin_all("its device code is not PTX");
      if (file.form == Form::ptx) read_ptx(file.content);
      if (file.form == Form::object) read_object(file, stage.fat_binary);
    }
  }

 private:
  [[nodiscard]] std::string move(std::string_view path) const {
    return elsewhere_.local(here_.portable(path));
  }

  void look_for_traces(std::string& bytes, const char* reason) {
    pins_.pin_mentioned(bytes, reason);
    if (!change_module_ids(bytes, module_ids_, module_ids_))
      pins_.pin_all("its module id has an unknown form");
  }

  void read_ptx(std::string_view ptx) {
    const PtxColumns table = read_ptx_columns(ptx);
    // A string that was put together from pieces is the same in any checkout.
    const auto move_if_known = [&](std::string_view path) {
      return table.paths.contains(path) || printed_.contains(path) ? move(path) : std::string(path);
    };
    rewrite_ptx(ptx, move_if_known, [&](std::string& bytes) {
      look_for_traces(bytes, "the device code holds that path");
    });
    columns_.check_line_table(table, pins_);
  }

  void read_object(CarriedFile& file, const Digest& fat_binary) {
    auto moved = rewrite_object(file.content, fat_binary, "",
                                [&](std::string_view path) { return move(path); });
    if (!moved) {
      file.form = Form::opaque;
      return pins_.pin_all(moved.error().message);
    }
    look_for_traces(*moved, "the host code holds that path");
    columns_.check_host_object(*moved, pins_);
  }

  Words module_ids_;
  Roots here_;
  Roots elsewhere_;
  Pins& pins_;
  std::set<std::string, std::less<>> printed_;
  PathColumns columns_;
};

}  // namespace

Result<> survey_outputs(Carried& carried, bool knows_current_folder, Pins& pins) {
  Survey survey(carried, pins);
  for (CarriedStage& stage : carried.stages) {
    for (CarriedFile& file : stage.files) {
      if (file.form == Form::preprocessed)
        TRY(survey.read_preprocessed(file.content, knows_current_folder));
    }
  }
  for (CarriedStage& stage : carried.stages) survey.read_outputs(stage);
  return {};
}

std::set<std::string_view> system_headers(const Carried& surveyed) {
  std::set<std::string_view> headers;
  for (const CarriedStage& stage : surveyed.stages) {
    for (const CarriedFile& file : stage.files) {
      if (file.form != Form::preprocessed) continue;
      for (LineWalker lines(file.content); lines.next();) {
        if (lines.marker() && lines.marker()->is_system()) headers.insert(lines.marker()->file);
      }
    }
  }
  return headers;
}

}  // namespace cukiln
