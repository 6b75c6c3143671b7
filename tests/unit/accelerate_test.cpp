#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/source_prefix.hpp"
#include "accelerate/templates/forwarder.hpp"
#include "accelerate/templates/header_index.hpp"
#include "accelerate/templates/module_state.hpp"
#include "formats/mangled_name.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

RC_GTEST_PROP(ModuleId, RenamedSymbolsStillDemangle, ()) {
  const std::string from = given_module_id();
  const std::string to = "_0_" + *text_of({"a", "_", "7"});
  const std::string symbol = fmt::format("_ZN{}_INTERNAL{}{}_GLOBAL__N_{}1xE", 9 + from.size(),
                                         from, 11 + from.size(), from);
  RC_ASSERT(demangle(replace_module_id(symbol, from, to).value()).value() ==
            fmt::format("_INTERNAL{}::(anonymous namespace)::x", to));
}

RC_GTEST_PROP(SourcePrefix, IsBalancedAndLosesNothing, ()) {
  const std::string source = *text_of(
      {"#include <a>\n", "#if A\n", "#endif\n", "// c\n", "/*", "*/", "#define B\n", "int x;\n"});
  const SourcePrefix prefix = split_source(source);
  RC_ASSERT(std::string(prefix.text) + std::string(prefix.tail) == source);
  int depth = 0;
  for (const Token& token : tokenize(prefix.text)) {
    RC_ASSERT(token.kind == TokenKind::directive);
    depth += static_cast<int>(token.text.starts_with("#if")) -
             static_cast<int>(token.text.starts_with("#endif"));
  }
  RC_ASSERT(depth == 0);
}

TEST(SourcePrefix, EndsAtTheLastLeadingInclude) {
  const SourcePrefix prefix =
      split_source("// 1\n#include \"a.h\"\n#if X\n#include <b>\n#endif\n#define N 1\nint x;\n");
  EXPECT_EQ(prefix.tail, "#define N 1\nint x;\n");
  EXPECT_EQ(prefix.tail_line, 6U);
  EXPECT_EQ(prefix.quoted_includes, Words{"a.h"});
  EXPECT_EQ(prefix.essence,
            split_source("#include \"a.h\"\r\n\r\n#if X\r\n#include <b>\r\n#endif\r\n").essence);
}

Words families_in(const std::string& body,
                  const std::string& attributes = "__attribute__((global))") {
  const std::string tail = fmt::format("{} void k() {{ {} }}", attributes, body);
  const std::vector<Token> tokens = code_tokens(tail).value();
  Words families;
  for (const CallSite& site : find_call_sites(tokens, outline_tail(tokens).value()))
    families.push_back(site.family());
  return families;
}

TEST(CallSites, AreWholeStatementsOrWholeRightHandSides) {
  EXPECT_EQ(families_in("a::f<1>(x); if (c) g(x); else y += h<2>(x); C<3>::m(x);"),
            (Words{"a::f", "g", "h", "a class's m"}));
  for (const char* body :
       {"y = 1 + f<1>(x);", "constexpr int n = f<1>(2);", "f<1>(x++);", "f<1>(x, g(x));",
        "f<1>({x});", "f<1>(xs...);", "f<1>(\"s\");", "auto f = g; f(x);", "o.f<1>(x);",
        "f<1>(x <<= 1);", "struct S { void m() { f<1>(x); } };"}) {
    EXPECT_EQ(families_in(body), Words{}) << body;
  }
  EXPECT_EQ(families_in("f<1>(x);", "__attribute__((host)) __attribute__((device))"), Words{});
}

RC_GTEST_PROP(Forwarders, KeepEveryLineInPlace, ()) {
  const std::string body =
      *text_of({"f<1>(x);", "a::\ng<\n2>(\nx);", "\n", "y = h<3>(0);", "{", "}", "int z;"});
  const std::string text = "# 7 \"k.cu\" 2\n__attribute__((global)) void k() {" + body + "}\n";
  const std::vector<Token> all = code_tokens(text).value();
  const auto outline = outline_tail(all);
  if (!outline) return;
  const std::string rewritten =
      Forwarders("", {}).kernel_tail(text, find_call_sites(all, *outline));
  const std::string own = rewritten.substr(rewritten.rfind("# 7 \"k.cu\""));
  RC_ASSERT(std::count(own.begin(), own.end(), '\n') == std::count(text.begin(), text.end(), '\n'));
}

TEST(TailOutline, RefusesDeepNesting) {
  std::string tail;
  for (int depth = 0; depth < 100; ++depth) tail = fmt::format("namespace a {{ {} }}", tail);
  EXPECT_EQ(outline_tail(code_tokens(tail).value()).error().message,
            "namespaces nest more than 64 deep");
}

TEST(HeaderIndex, KnowsTemplatesCallsAndHazards) {
  const HeaderIndex index = index_headers(
      "template <class T> __attribute__((device)) A<T> f(T x) { o.m(x); n::q(x); return u(x); }");
  EXPECT_EQ(index.function_templates, HeaderIndex::Names{"f"});
  EXPECT_TRUE(index.unqualified_calls.contains("u"));
  EXPECT_FALSE(index.unqualified_calls.contains("m") || index.unqualified_calls.contains("q") ||
               index.has_packed_types);
  EXPECT_TRUE(index_headers("struct __attribute__((packed)) S {};").has_packed_types);
  EXPECT_TRUE(
      index_headers(
          "struct A { friend auto flag(A); }; struct B { friend auto flag(A) { return 1; } };")
          .has_friend_injection);
}

TEST(ModuleState, OnlyUsedVariablesThatCanChangeCount) {
  const auto allows = [](std::string_view declaration) {
    return check_no_state(fmt::format("{}\nvoid forwarder() {{ use(v); }}\n", declaration),
                          "forwarder")
        .has_value();
  };
  EXPECT_TRUE(allows("static  __device__  __var_used__ const int v[2] = {1,2};"));
  EXPECT_TRUE(allows("extern  __shared__ int v[];"));
  EXPECT_TRUE(allows("static  __device__  __var_used__ int other;"));
  EXPECT_FALSE(allows(" __device__  __var_used__ const int *v;"));
  EXPECT_FALSE(allows(" __constant__  __var_used__ const int v;"));
  EXPECT_FALSE(allows("static  __shared__  __var_used__ int v __attribute__((aligned(8)));"));
  EXPECT_FALSE(allows("static  __device__  __var_used__ void (*v)(int);"));
}

}  // namespace
}  // namespace cukiln
