"""Kernels whose template call means something else if it is instantiated without their code.

Each writes `expected` to out[0], which plain nvcc folds to a constant in the PTX.
"""

from dataclasses import dataclass

LIBRARY = """\
#pragma once
#define INLINE __device__ __forceinline__
struct Declared;
static __device__ int counter;
__device__ int visible = 3;
template <class T> __device__ T special(T);
template <> __device__ int special<int>(int x) { return x; }
__device__ int not_inline(int x) { return x + 1; }
__device__ int defined_later(int);
namespace lib {
struct Pair { int a, b; };
struct Moved { int n; INLINE Moved(int n) : n(n) {} INLINE Moved(Moved&& m) : n(m.n + 1) {} };
enum class Mode { slow, fast };
template <class T> struct Traits { static constexpr int value = 1000; };
template <class T> INLINE int hook(T) { return 1000; }
template <class T> INLINE int plus(T a, T b, decltype(a + b)* = nullptr) { return 2000; }
INLINE int plus(...) { return 1000; }
template <class T, int = sizeof(T)> INLINE int complete(T*) { return 2000; }
INLINE int complete(...) { return 1000; }
static INLINE int& slot() { static int value; return value; }

template <int N> INLINE void store(int* out) { *out = N; }
template <int N> INLINE void add_to(int& x) { x += N; }
template <int N, int S> INLINE void last_of(int* out, int (&a)[S]) { *out = N + a[S - 1]; }
template <class T> INLINE void sum(int* out, const T& p) { *out = p.a + p.b; }
template <class T, Mode M, bool B> INLINE void kinds(int* out) {
  *out = 1000 * sizeof(T) + 10 * int(M) + B;
}
template <int N> INLINE int times(int x) { return N * x; }
template <int N> INLINE int& pick(int* a) { return a[N]; }
template <int N> INLINE void null(int* out, int*) { *out = N; }
template <int N> INLINE void null(int* out, ...) { *out = -N; }
template <int N> INLINE void two(int* out, int a, int b) { *out = N + 10 * a + b; }
template <int N> INLINE void by_pair(int* out, Pair p) { *out = N + p.b; }
template <int N> INLINE void moved(int* out, Moved m) { *out = N + m.n; }
template <int N> INLINE void line(int* out, int at = __builtin_LINE()) { *out = N + at; }
template <class T> INLINE void traits(int* out) { *out = Traits<T>::value; }
template <class T> INLINE void hooked(int* out, T x) { *out = hook(x); }
template <class T> INLINE void added(int* out, T x) { *out = plus(x, x); }
template <class T> INLINE void probe(int* out, T* p) { *out = complete(p); }
template <class F> INLINE void apply(int* out, F f) { *out = f(); }
template <int N> INLINE void count() { counter += N; }
template <int N> INLINE void set_slot() { slot() = N; }
template <int N> INLINE void later(int* out) { *out = defined_later(N); }
template <int N> INLINE void shared_helper(int* out) { *out = not_inline(N); }
template <int N> struct Engine { static INLINE void run(int* out) { *out = N; } };
}  // namespace lib
"""


@dataclass
class Case:
    body: str
    expected: int
    before: str = ""

    def source(self, variant):
        return (
            f'#include "lib.cuh"\n{self.before}\n'
            f'extern "C" __global__ void k(int* out) {{ out[1] = {variant};\n{self.body}\n}}\n'
        )


CASES = {
    "literal": Case("lib::store<1234>(out);", 1234),
    "named constant": Case("lib::store<BM * 2>(out);", 1280, before="constexpr int BM = 640;"),
    "same text, other constant": Case(
        "lib::store<BM * 2>(out);", 1300, before="constexpr int BM = 650;"
    ),
    "templated caller": Case(
        "int a, b; get<1000>(&a); get<234>(&b); *out = a + b;",
        1234,
        before="template <int N> __device__ void get(int* p) { lib::store<N>(p); }",
    ),
    "reference": Case("int x = 1000; lib::add_to<7>(x); lib::add_to<7>(x); *out = x;", 1014),
    "array": Case("int a[3] = {1, 2, 3}; lib::last_of<1000>(out, a);", 1003),
    "deduced": Case("const lib::Pair p{1000, 5}; lib::sum(out, p);", 1005),
    "kinds of argument": Case("lib::kinds<short, lib::Mode::fast, true>(out);", 2011),
    "result": Case("int x = lib::times<100>(11); *out = x;", 1100),
    "null pointer constant": Case("lib::null<1234>(out, 0);", 1234),
    "using directive": Case("using namespace lib; store<1234>(out);", 1234),
    "class scope": Case("E::run(out);", 1234, before="using E = lib::Engine<1234>;"),
    "in a namespace": Case(
        "mine::f(out);",
        1234,
        before="namespace mine { struct S {}; INLINE void f(int* p) { lib::store<1234>(p); } }",
    ),
    "header function without inline": Case(
        "lib::shared_helper<1233>(out); out[2] = not_inline(5);", 1234
    ),
    "own variable": Case(
        "lib::store<1234>(out); out[2] = own;", 1234, before="__device__ int own = 5;"
    ),
    "reference result": Case("*out = 1234; int x = lib::pick<0>(out); *out = x;", 1234),
    "move constructor": Case("lib::moved<1000>(out, lib::Moved(5));", 1005),
    "caller's line": Case("lib::line<1000>(out);", 1004),
    "braced list": Case("lib::by_pair<1000>(out, {1, 2});", 1002),
    "side effect": Case(
        "int i = 1; lib::two<1000>(out, i, ++i + 0 * *out); *out = 1000 + i;", 1002
    ),
    "lambda": Case("auto f = [] { return 1234; }; lib::apply(out, f);", 1234),
    "own type": Case("P p{1000, 5}; lib::sum(out, p);", 1005, "struct P { int a, b; };"),
    "specialised class": Case(
        "lib::traits<int>(out);",
        2000,
        "template <> struct lib::Traits<int> { static constexpr int value = 2000; };",
    ),
    "partly specialised class": Case(
        "lib::traits<int*>(out);",
        2000,
        "template <class T> struct lib::Traits<T*> { static constexpr int value = 2000; };",
    ),
    "reopened namespace": Case(
        "lib::Pair p{}; lib::hooked(out, p);",
        2000,
        "namespace lib { INLINE int hook(Pair) { return 2000; } }",
    ),
    "global overload": Case(
        "float2 v{}; lib::hooked(out, v);",
        2000,
        "__device__ int hook(float2) { return 2000; }",
    ),
    "global operator, only detected": Case(
        "float2 v{}; lib::added(out, v);",
        2000,
        before="__device__ float2 operator+(float2 a, float2) { return a; }",
    ),
    "completed class": Case(
        "Declared* p = nullptr; lib::probe(out, p);",
        2000,
        "struct Declared { int x; };",
    ),
    "own overload of the callee": Case(
        "using namespace lib; store<1>((void*)out);",
        2000,
        "template <int N> struct Tag {};\n"
        "template <int N> __host__ __device__ void store(void* p) { *(int*)p = 2000; }",
    ),
    "function defined later": Case(
        "lib::later<1000>(out);",
        1001,
        "__device__ int defined_later(int x) { return x + 1; }",
    ),
    "static variable": Case("counter = 1000; lib::count<5>(); *out = counter;", 1005),
    "local static": Case("lib::slot() = 1; lib::set_slot<1234>(); *out = lib::slot();", 1234),
    "pragma": Case("lib::store<1234>(out);", 1234, "#pragma pack(1)"),
}
