#include "accelerate/templates/forwarder.hpp"

#include <set>

#include "base/hash.hpp"
#include "formats/mangled_name.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

// Overloading tells a type from a value, which cukiln cannot do from the text.
constexpr std::string_view shared_declarations = R"(namespace __cukiln {
template <class T> struct Type {};
template <class T, T V> struct Value {};
template <class... T> struct List {};
template <class T> __attribute__((device)) Type<T> argument();
template <auto V> __attribute__((device)) Value<decltype(V), V> argument();
}
)";

// A module must not have it: cicc would then ignore always_inline on the definition.
constexpr std::string_view forwarder_declaration = R"(namespace __cukiln {
template <unsigned long long Form, class R, class L, class... A> __attribute__((device)) R call(A&&...);
}
)";

// A class rvalue is copied once more on its way, and a result must not point into the forwarder.
constexpr std::string_view module_checks = R"(namespace __cukiln {
template <class T> struct Plain { static constexpr bool value = __is_trivially_copyable(T); };
template <class T> struct Plain<T&> { static constexpr bool value = false; };
template <class T> struct Plain<T&&> { static constexpr bool value = false; };
template <> struct Plain<void> { static constexpr bool value = true; };
template <class T> struct Passable { static constexpr bool value = Plain<T>::value; };
template <class T> struct Passable<T&> { static constexpr bool value = true; };
template <class T, class U> struct Same { static constexpr bool value = false; };
template <class T> struct Same<T, T> { static constexpr bool value = true; };
template <class T> using Is = T;
}
)";

// The line of the real call: a number that code is unlikely to hold for another reason.
constexpr std::string_view call_line = "7654319";

enum ForwarderArgument : std::uint8_t {
  form_argument,
  result_argument,
  list_argument,
  first_call_argument
};

std::optional<Words> forwarder_arguments(const std::string& symbol) {
  const auto name = demangle(symbol);
  const std::size_t start = name ? name->find("__cukiln::call<") : std::string::npos;
  if (start == std::string::npos) return std::nullopt;
  auto arguments =
      template_arguments(replace_all(name->substr(start), " restrict", " __restrict__"));
  if (!arguments || arguments->size() < first_call_argument) return std::nullopt;
  return arguments;
}

std::string described(Tokens argument) {
  return fmt::format("decltype(::__cukiln::argument< {} >())", spell(argument));
}

// The inverse: the type in Type<T>, or the value in Value<T, V>.
Result<Words> resolved_arguments(const std::string& list) {
  Words resolved;
  for (const std::string& element : template_arguments(list).value_or(Words{})) {
    const Words parts = template_arguments(element).value_or(Words{});
    if (parts.empty()) return fail("a template argument cannot be named");
    resolved.push_back(
        parts.size() == 1 ? parts[0] : fmt::format("static_cast< {} >({})", parts[0], parts[1]));
  }
  return resolved;
}

}  // namespace

bool is_forwarder(std::string_view symbol) { return symbol.starts_with("_ZN8__cukiln4callI"); }

bool mentions_forwarder_position(std::string_view device_code) {
  for (const std::string_view trace :
       {forwarder_file, call_line, std::string_view("\"__cukiln_body")}) {
    for (std::size_t at = 0; (at = find_text(device_code, trace, at)) != std::string_view::npos;
         ++at) {
      // Local variables have their line in their names.
      const bool in_marker = device_code[device_code.rfind('\n', at) + 1] == '#';
      if (!in_marker && (at == 0 || !is_name_character(device_code[at - 1]))) return true;
    }
  }
  return false;
}

std::uint64_t Forwarders::form_of(const CallSite& site) const {
  KeyBuilder key("call form");
  key.add(context_).add(site.using_directives).add(site.family()).add(site.has_angles ? "<>" : "");
  key.add(site.result_is_used ? "=" : "");
  for (const Tokens argument : site.arguments)
    key.add(is_null_pointer_constant(argument) ? spell(argument) : "");
  return key.key().halves[0] >> 1U;
}

std::optional<std::uint64_t> Forwarders::form_in(const std::string& symbol) {
  constexpr std::string_view stem = "_ZN8__cukiln4callILy";
  if (!symbol.starts_with(stem)) return std::nullopt;
  return parse_number<std::uint64_t>(symbol.substr(stem.size(), symbol.find('E') - stem.size()));
}

std::string Forwarders::kernel_tail(std::string_view tail,
                                    const std::vector<CallSite>& sites) const {
  const std::string_view first_line = take_line(tail);
  const LineMarker start = parse_line_marker(first_line).value_or(LineMarker{});
  std::string text = fmt::format("{}\n# 1 \"{}\" 3\n{}{}", first_line, forwarder_file,
                                 shared_declarations, forwarder_declaration);
  // Each name is ambiguous here if the headers declare it in the global namespace too.
  for (const std::string& name : std::set(must_be_new_.begin(), must_be_new_.end())) {
    text += fmt::format(
        "namespace __cukiln_own {{ struct {0}; }} "
        "namespace __cukiln_new {{ using namespace __cukiln_own; typedef {0}* {0}_is_new; }}\n",
        name);
  }
  text += fmt::format("# {} \"{}\"\n", start.line, start.file);

  for (const CallSite& site : sites) {
    const std::string_view callee(site.callee.front().text.begin(), site.callee.back().text.end());
    Words list;
    if (!site.scope.empty()) list.push_back(described(site.scope));
    for (const Tokens argument : site.template_arguments) list.push_back(described(argument));
    text.append(tail.begin(), callee.begin());
    text +=
        fmt::format("::__cukiln::call<{}ull, {}, ::__cukiln::List<{}>>", form_of(site),
                    site.result_is_used ? fmt::format("decltype({})", spell(site.call)) : "void",
                    join(list, ", "));
    text.append(std::count(callee.begin(), callee.end(), '\n'), '\n');
    tail = {callee.end(), tail.end()};
  }
  return text.append(tail);
}

Result<std::string> Forwarders::module_tail(const CallSite& site, const std::string& symbol) const {
  const auto types = forwarder_arguments(symbol);
  if (!types || types->size() != first_call_argument + site.arguments.size()) {
    return fail("its arguments cannot be named");
  }
  Words resolved = TRY(resolved_arguments((*types)[list_argument]));
  if (resolved.size() != site.template_arguments.size() + (site.scope.empty() ? 0 : 1)) {
    return fail("its template arguments cannot be named");
  }
  std::string callee = site.function;
  if (!site.scope.empty()) {
    callee = fmt::format("::__cukiln::Is< {} >::{}", resolved.front(), callee);
    resolved.erase(resolved.begin());
  }
  if (site.has_angles) callee += fmt::format("< {} >", join(resolved, ", "));

  // The real call stands in the global namespace, as the kernel's did.
  Words parameters;
  Words arguments;
  std::string checks;
  for (std::size_t i = 0; i < site.arguments.size(); ++i) {
    const std::string& type = (*types)[first_call_argument + i];
    const std::string name = fmt::format("__cukiln_{}", i);
    parameters.push_back(fmt::format("::__cukiln::Is< {} >&& {}", type, name));
    checks += fmt::format("static_assert(::__cukiln::Passable< {} >::value); ", type);
    const bool is_lvalue = type.ends_with('&') || contains(type, "(&)");
    // A bare name also makes `Type(x);`, which declares x, an error.
    arguments.push_back(is_null_pointer_constant(site.arguments[i]) ? spell(site.arguments[i])
                        : is_lvalue                                 ? name
                                    : fmt::format("static_cast<decltype({0})>({0})", name));
  }
  const std::string& result = (*types)[result_argument];
  std::string call = fmt::format("{}({})", callee, join(arguments, ", "));
  if (site.result_is_used) {
    call = fmt::format(
        "static_assert(::__cukiln::Plain< {0} >::value && ::__cukiln::Same< {0}, "
        "decltype({1})>::value); return {1}",
        result, call);
  }
  // cicc heeds always_inline only on an inline function, and a later inlining changes the code.
  return fmt::format(
      "# 1 \"{source}\" 2\n# 1 \"{file}\" 3\n{declarations}{module_checks}{context}\n# {line}  "
      "\"{file}\"\n"
      "static __inline__ __attribute__((always_inline)) __attribute__((device)) {result} "
      "__cukiln_body({parameters}) {{ {checks}{directives} {call}; }}\n"
      "# 2 \"{file}\" 3\n"
      "namespace __cukiln {{ template <unsigned long long Form, class R, class L, class... A> "
      "__inline__ __attribute__((always_inline)) __attribute__((device)) R call(A&&... a) {{ "
      "return "
      "::__cukiln_body(static_cast<A&&>(a)...); }}\n"
      "template __attribute__((device)) {result} call< {types} >({parameters}); }}\n",
      fmt::arg("source", neutral_source), fmt::arg("line", call_line),
      fmt::arg("file", forwarder_file), fmt::arg("declarations", shared_declarations),
      fmt::arg("module_checks", module_checks), fmt::arg("context", context_),
      fmt::arg("result", result), fmt::arg("parameters", join(parameters, ", ")),
      fmt::arg("checks", checks), fmt::arg("directives", join(site.using_directives, " ")),
      fmt::arg("call", call), fmt::arg("types", join(*types, ", ")));
}

}  // namespace cukiln
