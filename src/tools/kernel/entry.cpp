#include "tools/kernel/entry.hpp"

#include "formats/mangled_name.hpp"
#include "formats/ptx_module.hpp"
#include "formats/short_name.hpp"

namespace cukiln {
namespace {

Result<Words> kernels_in(const Products& products) {
  const std::string_view ir = products.content_of("ir");
  if (has_tile_magic(ir)) return read_tile_entries(ir);
  Words kernels;
  for (const PtxFunction& function : TRY(read_ptx_module(ir)).functions) {
    if (function.is_kernel) kernels.emplace_back(function.name);
  }
  return kernels;
}

Words with_last_name_of(const std::string& entry, Words symbols) {
  const std::string name = entry.substr(entry.rfind(':') + 1);
  std::erase_if(
      symbols, [&](const std::string& symbol) { return function_name(symbol, true).base != name; });
  return symbols;
}

// A second compile, with a kernel whose own name spells out what the expression means.
Result<Words> resolve_among(Words symbols, const std::string& expression, KernelLanguage language,
                            const CompileWith& compile) {
  const Products marked = TRY(compile(fmt::format(
      "template <auto> {} void cukiln_mark() {{}} auto cukiln_entry = &cukiln_mark<&{}>;",
      language == KernelLanguage::tile ? "__tile_global__" : "__global__", expression)));
  const Words marks = with_last_name_of("cukiln_mark", TRY(kernels_in(marked)));
  const std::string meaning = marks.empty() ? "" : full_name(marks.front());
  std::erase_if(symbols, [&](const std::string& symbol) {
    const std::string name = full_name(symbol);
    return !contains(meaning, "<&(" + name + ")>") && !contains(meaning, "<&" + name + ">");
  });
  return symbols;
}

Result<std::string> only_one(const Words& matches, const std::string& entry, const Words& symbols) {
  if (matches.size() == 1) return matches.front();
  if (symbols.empty()) return fail("there is no kernel `{}`, nor any other", entry);
  return fail("{} `{}`; give one of these symbols as the entry: {}",
              matches.empty() ? "there is no kernel" : "several kernels may be", entry,
              join(matches.empty() ? symbols : matches, ", "));
}

}  // namespace

Result<Products> compile_entry(const KernelRequest& request, KernelLanguage language,
                               const CompileWith& compile) {
  // Most kernels need no line after the source.
  if (request.generics.empty()) {
    Products products = TRY(compile(""));
    const Words symbols = TRY(kernels_in(products));
    Words matches = symbols;
    std::erase_if(matches, [&](const std::string& symbol) {
      return symbol != request.entry && function_name(symbol).qualified != request.entry;
    });
    if (!matches.empty()) {
      products.files.push_back({"entry", TRY(only_one(matches, request.entry, symbols))});
      return products;
    }
  }
  const std::string instance = fmt::format("{}<{} >", request.entry, join(request.generics, ", "));
  std::string expression = request.generics.empty() ? request.entry : instance;
  const auto instantiate = [&] {
    return compile(fmt::format("auto cukiln_entry = &{};", expression));
  };
  auto products = instantiate();
  const auto names_nothing = [&] {
    return !products &&
           contains(products.error().message, fmt::format("{}(1): error", entry_line_name));
  };
  if (names_nothing() && expression != instance) {  // All its template arguments may have defaults.
    expression = instance;
    if (auto again = instantiate()) products = std::move(again);
  }
  if (names_nothing()) {
    return fail(
        "`{}` names no one kernel with {} generics; check its name, and their number and kinds. "
        "For an overload, give its symbol.\n{}",
        request.entry, request.generics.size(), products.error().message);
  }
  if (!products) return products;
  const Words symbols = TRY(kernels_in(*products));
  Words matches = with_last_name_of(request.entry, symbols);
  if (matches.size() > 1) matches = TRY(resolve_among(matches, expression, language, compile));
  products->files.push_back({"entry", TRY(only_one(matches, request.entry, symbols))});
  return products;
}

Result<std::string> find_bytecode_entry(const std::string& entry, const Words& symbols) {
  if (has_word(symbols, entry)) return entry;
  Words matches = symbols;
  std::erase_if(matches, [&](const std::string& symbol) {
    return !entry.empty() && template_family(function_name(symbol).qualified) != entry;
  });
  return only_one(matches, entry, symbols);
}

}  // namespace cukiln
