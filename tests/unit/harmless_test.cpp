#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "prefix/rehearsal.hpp"

namespace cukiln {
namespace {

constexpr std::string_view library_text = R"(
struct Late; struct Whole {}; enum class Mode : int; extern const int limit; int hook(int);
template <class T> struct Traits { T member(); }; template <class T> constexpr bool is_x = false;
template <class T> void declared(T*);
namespace lib { inline namespace v1 { template <class> struct Inner {}; namespace deep {} }
template <class Parameter> int use(Parameter x) { x.method(); Parameter::qualified(x); return act(x, 1) + scale<2>(x); }
template <class... T> void pass(T... x) { spread(x...); auto* address = &hook; }
template <class T> struct Caller { void own(T); friend void befriended(T); void go(T x) { own(x); befriended(x); } };
void take(struct Elaborated*);
})";

Result<> verdict(std::string_view tail) {
  return check_harmless(TRY(LibraryNames::read(library_text)), TRY(TailCode::read(tail)));
}

constexpr std::array harmless{
    "void fresh(int);",
    "int act(int, int, int) { return 1; }",
    "void method();",
    "void own(int);",
    "extern \"C\" void qualified(int);",
    "struct Parameter { friend Parameter operator+(Parameter, int); Parameter(); int x; };",
    "struct Own { Own(); int a, b; }; Own::Own() : a{1}, b(2) {}",
    "template <class> struct Mine; template <> struct Mine<int> {};",
    "namespace mine { int act(int, int); Whole operator+(Whole, Whole); }",
    "using namespace lib;",
    "using Alias = int; typedef struct { int x; } Plain; enum { one = 1 };",
    "constexpr int m = 1, n = 2;",
    "template <> void declared<int>(int*) {}",
    "extern \"C\" __attribute__((global)) void kernel() {\n#pragma unroll\n}",
    "\n#pragma GCC diagnostic ignored \"-Wswitch\"\n",
    "struct Late;",
};

constexpr std::array not_harmless{
    "int act(int, int);",
    "int act(int, int, int = 0);",
    "template <class... T> int act(int, int, T...);",
    "template <int> int scale(int);",
    "void spread(int, int, int, int);",
    "namespace lib::deep { int act(int); }",
    "namespace { int act(int); }",
    "inline namespace mine { int act(int); }",
    "namespace mine { extern \"C\" int hook(int) { return 1; } }",
    "inline namespace mine {} namespace mine { int act(int); }",
    "namespace lib { namespace v1 { template <> int use<int>(int) { return 1; } } }",
    "namespace lib::v1 { struct Elaborated {}; }",
    "using mine::act;",
    "void befriended(long);",
    "int* begin(Whole);",
    "int (act)(int);",
    "int other, act(int);",
    "Whole operator+(Whole, Whole);",
    "constexpr int hook(int) { return 1; }",
    "struct Late {};",
    "typedef struct Late {} Named;",
    "namespace lib { struct Elaborated {}; }",
    "enum class Mode : int { one };",
    "const int limit = 1;",
    "const int limit(1);",
    "const int other = 0, limit = 1;",
    "template <> struct Traits<int> {};",
    "template <class T> struct Traits<T*> {};",
    "template <class> struct Traits; template <> struct Traits<int> {};",
    "template <> struct lib::Inner<int> {};",
    "namespace lib { template <> struct Inner<int> {}; }",
    "template <> int Traits<int>::member() { return 1; }",
    "template <> constexpr bool is_x<int> = true;",
    "Traits(int) -> Traits<int>;",
    "struct Own { friend int hook(int) { return 1; } };",
    "\n#pragma pack(1)\n",
    "\n#pragma GCC visibility push(hidden)\n",
    "\n#pragma nv_diag_suppress 177\n",
};

RC_GTEST_PROP(Harmless, OneHazardIsFoundAmongAnyHarmlessCode, ()) {
  auto parts = *rc::gen::container<Words>(rc::gen::map(
      rc::gen::elementOf(harmless), [](const char* text) { return std::string(text); }));
  RC_ASSERT(verdict(join(parts, "\n")).has_value());
  parts.emplace(parts.begin() + *rc::gen::inRange<int>(0, static_cast<int>(parts.size()) + 1),
                *rc::gen::elementOf(not_harmless));
  RC_ASSERT(!verdict(join(parts, "\n")));
}

TEST(Harmless, EachCaseAlone) {
  for (const char* text : harmless) EXPECT_TRUE(verdict(text)) << text;
  for (const char* text : not_harmless) EXPECT_FALSE(verdict(text)) << text;
}

TEST(LibraryNames, DeclinesWhereOneInstantiationCanChangeAnother) {
  const std::string setter =
      "template <int N> struct Set { friend constexpr int flag(Tag<N>) { return N; } };";
  EXPECT_TRUE(LibraryNames::read(setter));
  EXPECT_FALSE(LibraryNames::read(
      "template <int N> struct Tag { friend constexpr int flag(Tag); };" + setter));
  EXPECT_FALSE(LibraryNames::read("struct A { __attribute__((device)) virtual ~A(); };"));
  EXPECT_FALSE(LibraryNames::read("namespace open { int x;"));
}

TEST(Rehearsal, HasNoKernelAndNothingExternal) {
  const std::string_view tail =
      "__attribute__((global)) void k(int) {} extern \"C\" void go() { ::k<<<1, (2 > 1)>>>(3); }";
  const std::string text =
      write_rehearsal(LibraryNames::read(library_text).value(), TailCode::read(tail).value());
  EXPECT_FALSE(contains(text, "global") || contains(text, "extern"));
  EXPECT_TRUE(contains(text, "inline void go() { ::cukiln_neutral_rehearsal::k (3); }")) << text;
}

TEST(Rehearsal, IsRefusedForAnyFormOfAVariableOnTheDevice) {
  const auto can_rehearse = [](const std::string& code) {
    const std::string tail = "__attribute__((global)) void k() {} __attribute__((device)) " + code;
    return check_can_rehearse(TailCode::read(tail).value()).has_value();
  };
  for (const char* code :
       {"int x = 3;", "int x(3);", "int x(int(3));", "T x(n * m); namespace a { T x() {} }"})
    EXPECT_FALSE(can_rehearse(code)) << code;
  for (const char* code : {"int f(T n);", "int f(float*, int);", "int f(float);", "void f(T);",
                           "T f(T* p); T f(T* p) { return *p; }"})
    EXPECT_TRUE(can_rehearse(code)) << code;
}

}  // namespace
}  // namespace cukiln
