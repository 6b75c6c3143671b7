// Finds costly includes that a file can do without. Names pick the suspects, and the compiler
// judges.
#include <set>
#include <unordered_map>

#include "formats/preprocessed.hpp"
#include "formats/token_range.hpp"
#include "hook/protocol.hpp"
#include "profile/nvcc/advice.hpp"
#include "profile/nvcc/own_code.hpp"
#include "profile/nvcc/project_code.hpp"

namespace cukiln {
namespace {

constexpr std::size_t most_trials = 3;

// A trial takes time of its own.
bool is_worth_advice(double seconds, const Measurements& stages) {
  return seconds >= std::max(0.2, 0.1 * untraced_seconds(stages));
}

// The time that a stage spent on each header itself, as CPU time.
void add_time_by_header(const StageMeasurement& one, std::map<std::string_view, double>& seconds) {
  std::vector<Span> spans = one.spans;
  nest(spans);
  std::vector<TextId> headers;
  for (const Span& span : spans) {
    const TextId outer = span.parent == no_parent ? 0 : headers[span.parent];
    const TextId header =
        headers.emplace_back(span.kind == SpanKind::header ? span.subject() : outer);
    if (header != 0 && span.kind != SpanKind::wait)
      seconds[one.texts[header]] += to_seconds(span.self) * one.cpu_share;
  }
}

std::set<std::string_view> files_in(std::string_view preprocessed) {
  std::set<std::string_view> files;
  for (LineWalker lines(preprocessed); lines.next();) {
    if (lines.marker()) files.insert(lines.file());
  }
  return files;
}

// The name is declared here, or is an attribute's, such as the `global` of `__global__`.
bool is_introduced(Tokens tokens, std::size_t at) {
  const Token before = token_at(tokens, at - 1);
  if (before.kind == TokenKind::name)
    return !is_one_of(before.text, {"return", "else", "const", "new", "namespace"});
  return is_one_of(before.text, {"*", "&", ">"}) || token_at(tokens, at - 3) == "__attribute__" ||
         (before == "," && is_one_of(token_at(tokens, at + 1).text, {"=", ";"}));
}

// The inclusions that alone have some name which the file uses and does not itself declare.
std::vector<bool> needed_by_name(const OwnCode& code) {
  constexpr std::size_t nobody = SIZE_MAX;
  constexpr std::size_t several = SIZE_MAX - 1;
  std::unordered_map<std::string_view, std::size_t> owners;
  for (std::size_t i = 0; i < code.tokens.size(); ++i) {
    if (code.tokens[i].kind == TokenKind::name)
      owners.try_emplace(code.tokens[i].text, is_introduced(code.tokens, i) ? several : nobody);
  }
  for (std::size_t i = 0; i < code.inclusions.size(); ++i) {
    CppLexer lexer(code.inclusions[i].text);
    for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
      const auto owner = token.kind == TokenKind::name ? owners.find(token.text) : owners.end();
      if (owner != owners.end() && owner->second != i)
        owner->second = owner->second == nobody ? i : several;
    }
  }
  std::vector<bool> needed(code.inclusions.size());
  for (const auto& [name, owner] : owners) {
    if (owner < needed.size()) needed[owner] = true;
  }
  return needed;
}

bool loses_a_name(const OwnCode& before, const std::vector<Inclusion>& left) {
  const std::vector<bool> needed = needed_by_name(before);
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const auto is_same = [&](const Inclusion& one) {
      return one.header == before.inclusions[i].header;
    };
    if (needed[i] && std::none_of(left.begin(), left.end(), is_same)) return true;
  }
  return false;
}

bool have_same_tokens(const OwnCode& left, const OwnCode& right) {
  return std::equal(left.tokens.begin(), left.tokens.end(), right.tokens.begin(),
                    right.tokens.end(),
                    [](const Token& a, const Token& b) { return a.text == b.text; });
}

// One source, from its first front end: cudafe++, unless there is no host pass.
class IncludeTrials {
 public:
  IncludeTrials(const ProbeSetting& setting, const Measurements& stages,
                const StageMeasurement& front_end)
      : setting_(setting),
        stages_(stages),
        front_end_(front_end),
        text_(read_file(front_end.stage.inputs.front()).value_or("")),
        code_(read_own_code(text_)) {
    for (const StageMeasurement& one : stages) {
      const bool is_ours =
          one.stage.kind == StageKind::preprocess ? has_word(one.stage.command, code_.file)
          : one.stage.kind == StageKind::host_compile
              ? feeds(front_end.stage, one.stage)
              : word_after(one.stage.command, "--orig_src_file_name") == code_.file;
      if (!is_ours) continue;
      add_time_by_header(one, header_seconds_);
      if (one.stage.kind == StageKind::preprocess) preprocessors_.push_back(&one.stage);
    }
  }

  void add_advice(std::vector<Advice>& advice) const {
    std::optional<std::vector<bool>> needed;
    for (std::size_t i = 0, trials = 0; i < code_.inclusions.size() && trials < most_trials; ++i) {
      const Inclusion& inclusion = code_.inclusions[i];
      const double at_most = seconds_for(files_in(inclusion.text));
      // A trial must not cost much more than it can save.
      if (inclusion.line == 0 || !is_worth_advice(at_most, stages_) ||
          front_end_.untraced_seconds() > 4 * at_most)
        continue;
      if (!needed) needed = needed_by_name(code_);
      if ((*needed)[i]) continue;
      ++trials;
      if (const auto saving = try_without(inclusion)) {
        const std::string path(code_.file);
        advice.push_back({.kind = "include",
                          .text = "The file compiles without this include. Delete:",
                          .saving_seconds = *saving,
                          .place = FileLine{code_.file, inclusion.line}.text(),
                          .code = source_line(read_file(path).value_or(""), inclusion.line),
                          .remedy = {.path = normal_path(path), .line = inclusion.line}});
      }
    }
  }

 private:
  [[nodiscard]] double seconds_for(const std::set<std::string_view>& headers) const {
    double sum = 0;
    for (const auto& [header, seconds] : header_seconds_)
      sum += headers.contains(header) ? seconds : 0;
    return sum;
  }

  // The stage, with all its files in `folder`. Gives what its first output holds.
  [[nodiscard]] Result<std::string> run_in(const std::string& folder, const Stage& stage,
                                           const Environment& environment) const {
    const auto moved = [&](const std::string& word) {
      return replace_all(word, setting_.scratch.path(), folder);
    };
    Words command;
    std::transform(stage.command.begin(), stage.command.end(), std::back_inserter(command), moved);
    if (!TRY(run_captured({command, environment}, setting_.cancellation)).exit.succeeded())
      return fail("it is needed");
    return read_file(moved(stage.outputs.front()));
  }

  [[nodiscard]] Result<double> try_without(const Inclusion& inclusion) const {
    const std::string folder = TRY(setting_.scratch.make_subfolder());
    Words lines = split(TRY(read_file(std::string(code_.file))), '\n');
    if (inclusion.line > lines.size() || !contains(lines[inclusion.line - 1], "include"))
      return fail("it has moved");
    lines[inclusion.line - 1].clear();
    TRY(write_file(folder + "/source", join(lines, "\n")));
    Environment environment = setting_.environment;
    environment.set(hook::replaced_variable, std::string(code_.file));
    environment.set(hook::replacement_variable, folder + "/source");

    double saving = 0;
    for (const Stage* stage : preprocessors_) {
      const std::string before = TRY(read_file(stage->outputs.front()));
      const std::string after = TRY(run_in(folder, *stage, environment));
      const OwnCode whole = read_own_code(before);
      const OwnCode left = read_own_code(after);
      if (!have_same_tokens(whole, left)) return fail("its macros are used");
      if (!feeds(*stage, front_end_.stage)) {
        // Code that only a device pass sees gets no trial, so its names must all remain.
        if (loses_a_name(whole, left.inclusions)) return fail("it is needed");
        continue;
      }
      std::set<std::string_view> gone = files_in(before);
      for (const std::string_view file : files_in(after)) gone.erase(file);
      saving = seconds_for(gone);
    }
    // Later includes may bring the same headers in.
    if (!is_worth_advice(saving, stages_)) return fail("it saves little");
    TRY(run_in(folder, front_end_.stage, setting_.environment));
    return saving;
  }

  const ProbeSetting& setting_;
  const Measurements& stages_;
  const StageMeasurement& front_end_;
  std::string text_;
  OwnCode code_;
  std::vector<const Stage*> preprocessors_;
  std::map<std::string_view, double> header_seconds_;  // In all stages.
};

}  // namespace

std::vector<Advice> advise_on_includes(const ProbeSetting& setting, const Measurements& stages) {
  std::vector<Advice> advice;
  // With --keep, a trial would overwrite the user's files.
  if (setting.plan.deliveries.empty()) return advice;
  for (const StageMeasurement& one : stages) {
    if (has_word(one.stage.command, "--gen_module_id_file") && one.stage.inputs.size() == 1)
      IncludeTrials(setting, stages, one).add_advice(advice);
  }
  return advice;
}

}  // namespace cukiln
