#include "debug/shrink/survey.hpp"

#include "formats/mangled_name.hpp"
#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

// Getters, forwarders and constructors that only copy their arguments.
bool only_moves_data(const Effects& effects) {
  return !effects.must_run && !effects.computes &&
         std::all_of(effects.parameters.begin() + (effects.parameters.empty() ? 0 : 1),
                     effects.parameters.end(),
                     [](const ParameterUse& use) { return use.writes.empty(); });
}

std::vector<bool> statements_to_keep(const PtxFunction& function, const Operations& operations,
                                     const std::vector<bool>& needed) {
  std::vector<bool> keeps(function.body.size(), true);
  for (const CallBlock& call : operations.calls) {
    if (needed[call.operation]) continue;
    for (std::uint32_t index = call.open; index <= call.close; ++index) {
      const PtxStatement& statement = function.body[index];
      if (statement.text.starts_with(".param")) keeps[index] = false;
    }
  }
  for (std::size_t index = 0; index < needed.size(); ++index)
    keeps[operations.list[index].statement] = needed[index];
  // Braces that are left with nothing to do go too.
  for (std::size_t index = 0, open = 0; index < keeps.size(); ++index) {
    if (function.body[index].kind == PtxStatement::Kind::open) open = index;
    if (function.body[index].kind != PtxStatement::Kind::close) continue;
    bool is_used = false;
    for (std::size_t i = open; i < index; ++i)
      is_used |= keeps[i] && function.body[i].kind == PtxStatement::Kind::instruction;
    for (std::size_t i = open; i <= index && !is_used; ++i)
      keeps[i] = function.body[i].kind == PtxStatement::Kind::location;
  }
  return keeps;
}

class Surveyor {
 public:
  Surveyor(const PtxModule& module, const FileRoles& roles, const Linkage& linkage)
      : module_(module), linkage_(linkage), states_(module.functions.size()) {
    for (const auto& [number, path] : module.files) role_of_file_[number] = roles.of(path);
    role_of_file_[0] = roles.of("");
    survey_.functions.resize(module.functions.size());
    for (std::uint32_t index = 0; index < module.functions.size(); ++index)
      survey_.by_name.emplace(module.functions[index].name, index);
  }

  Survey run() {
    for (std::uint32_t index = 0; index < states_.size(); ++index) find_references(index);
    for (std::uint32_t index = 0; index < states_.size(); ++index) visit(index);
    return std::move(survey_);
  }

 private:
  enum class State : std::uint8_t { unseen, open, done };

  void find_references(std::uint32_t index) {
    SurveyedFunction& function = survey_.functions[index];
    const std::vector<PtxStatement>& body = module_.functions[index].body;
    function.callees.clear();
    function.addresses_taken.clear();
    for (std::size_t i = 0; i < body.size(); ++i) {
      std::string_view text = body[i].text;
      const bool may_refer = body[i].kind == PtxStatement::Kind::instruction ||
                             body[i].kind == PtxStatement::Kind::directive;
      if (!may_refer || text.starts_with("ld.param") ||
          (function.is_trimmed() && !function.keeps[i]))
        continue;
      if (text.starts_with("call") || text.starts_with('@')) instruction_.read(text);
      if ((text.starts_with("call") || text.starts_with('@')) &&
          instruction_.operation() == "call") {
        const std::string_view target = read_ptx_call(instruction_).target;
        if (const auto callee = survey_.find(target)) {
          function.callees.push_back(*callee);
          continue;
        }
        function.calls_through_pointer |= target.starts_with('%');
        function.calls_other_module |=
            linkage_.is_relocatable &&
            !is_one_of(target, {"vprintf", "malloc", "free", "__assertfail"});
      }
      // The operation's own name, such as "add", could be a function's too.
      text.remove_prefix(blank_characters.find(text, 0));
      for_each_ptx_name(text, [&](std::string_view name) {
        const auto other = name.starts_with('%') ? std::nullopt : survey_.find(name);
        if (other) function.addresses_taken.push_back(*other);
      });
    }
  }

  void visit(std::uint32_t root) {
    std::vector<std::pair<std::uint32_t, std::size_t>> path;
    const auto enter = [&](std::uint32_t index) {
      if (states_[index] == State::open) survey_.functions[index].is_recursive = true;
      if (states_[index] != State::unseen) return;
      states_[index] = State::open;
      path.emplace_back(index, 0);
    };
    for (enter(root); !path.empty();) {
      const auto [index, next] = path.back();
      if (next < survey_.functions[index].callees.size()) {
        ++path.back().second;
        enter(survey_.functions[index].callees[next]);
        continue;
      }
      place(index);
      if (survey_.functions[index].role != FileRole::own) summarise(index);
      SurveyedFunction& function = survey_.functions[index];
      function.leads_out_of_plumbing =
          function.role != FileRole::plumbing || function.calls_through_pointer ||
          std::any_of(function.callees.begin(), function.callees.end(), [&](std::uint32_t callee) {
            return states_[callee] == State::open ||
                   survey_.functions[callee].leads_out_of_plumbing;
          });
      states_[index] = State::done;
      survey_.callees_first.push_back(index);
      path.pop_back();
    }
  }

  // cicc gives a constructor's or destructor's other entry points no line. They count as it does.
  void place(std::uint32_t index) {
    SurveyedFunction& function = survey_.functions[index];
    const PtxFunction& source = module_.functions[index];
    const bool is_thunk = source.definition.file == 0 && !function.callees.empty();
    function.definition =
        is_thunk ? survey_.functions[function.callees.front()].definition : source.definition;
    if (!source.is_kernel) function.role = role_of_file_[function.definition.file];
  }

  // Callees that are still open have the default effects, which allow anything.
  void summarise(std::uint32_t index) {
    const PtxFunction& source = module_.functions[index];
    SurveyedFunction& function = survey_.functions[index];
    const bool may_be_replaced = linkage_.is_relocatable && source.is_weak;
    // Another module's copy of a template means the same. A function that is declared weak need
    // not.
    if (may_be_replaced &&
        (!is_template_instance(source.name) || has_function(linkage_.declared_weak, source.name)))
      return;
    const auto operations = read_operations(source);
    if (!operations) return;
    const Effects anything;
    std::vector<const Effects*> callees;
    bool calls_only_plumbing = true;
    for (const CallBlock& call : operations->calls) {
      const auto callee = survey_.find(call.callee);
      const bool fits =
          callee && module_.functions[*callee].parameters.size() == call.argument_count;
      callees.push_back(fits ? &survey_.functions[*callee].effects : &anything);
      calls_only_plumbing &= fits && survey_.functions[*callee].role == FileRole::plumbing;
    }
    Analysis analysis = analyse(*operations, callees);
    if (calls_only_plumbing && only_moves_data(analysis.effects))
      function.role = FileRole::plumbing;
    function.effects = std::move(analysis.effects);
    if (function.role != FileRole::plumbing || may_be_replaced)
      function.effects.assume_it_runs_whole();
    if (function.role != FileRole::plumbing) return;
    function.keeps = statements_to_keep(source, *operations, analysis.needed);
    function.frame_name = operations->frame_name;
    find_references(index);
  }

  const PtxModule& module_;
  const Linkage& linkage_;
  std::map<std::uint32_t, FileRole> role_of_file_;
  std::vector<State> states_;
  Survey survey_;
  PtxInstruction instruction_;
};

}  // namespace

Survey survey_functions(const PtxModule& module, const FileRoles& roles, const Linkage& linkage) {
  return Surveyor(module, roles, linkage).run();
}

}  // namespace cukiln
