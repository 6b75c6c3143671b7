"""C++ and CUDA features on which a faster way might part from nvcc.

A feature has text for the header, which stays while the source is edited, and uses, of which the
source takes one. `@` becomes a suffix that keeps features apart, and `$` a number that varies.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Use:
    device: str = ""  # Statements in a kernel, which has `int* p`.
    host: str = ""  # Statements in main, which has `show(number or text)`.
    before: str = ""  # Declarations above the kernel.
    after: str = ""  # Declarations below it.
    bounds: str = ""  # The kernel's attributes.


@dataclass(frozen=True)
class Feature:
    header: str
    uses: tuple[Use, ...]


def feature(header, *uses):
    return Feature(header, uses)


def on_both(expression, **more):
    return Use(f"*p = {expression};", f"show({expression});", **more)


LOOKUP = {
    "hook found by its argument": feature(
        "template <class T> HD auto pick@(T x, int) -> decltype(act@(x)) { return act@(x); }\n"
        "template <class T> HD int pick@(T, long) { return 1000; }\n"
        "template <class T> __device__ void apply@(int* p, T x) { *p = pick@(x, 0); }\n",
        Use("float2 v{}; apply@(p, v);"),
        Use("float2 v{}; apply@(p, v);", before="HD auto act@(float2) { return $; }"),
        on_both("pick@(int2{}, 0)", before="HD constexpr int act@(int2) { return $; }"),
    ),
    "using-directive": feature(
        "template <int N, class T> __device__ void scale@(T* p) { *p = 1000; }\n"
        "namespace fast@ { template <int N> __device__ void scale@(int* p) { *p = 2000; } }\n",
        Use("scale@<4>(p);"),
        Use("scale@<4>(p);", before="using namespace fast@;"),
        Use("scale@<4>(p);", after="using namespace fast@;"),
    ),
    "qualified call": feature(
        "namespace q@ { struct A {}; HD inline char f(...) { return 1; }\n"
        "HD inline int g(long*); }\n"
        "template <class T> HD auto has@(T x, int) -> decltype(q@::g(x)) { return 2; }\n"
        "template <class T> HD int has@(T x, long) { return 10 * sizeof(q@::f(x)) + q@::f(x); }\n",
        on_both("has@(q@::A{}, 0) + $"),
        on_both("has@(q@::A{}, 0)", before="namespace q@ { HD inline int f(A) { return $; } }"),
        on_both("has@(q@::A{}, 0)", before="namespace q@ { HD inline int g(A) { return $; } }"),
    ),
    "call of a member": feature(
        "template <class T> struct Atom@ { HD int call@(long) { return 1; }\n"
        "  HD int call@(T, int = 0) { return 3; } HD int go(T x) { return call@(x); } };\n",
        on_both("Atom@<int2>().go({}) + $"),
        on_both("Atom@<int2>().go({})", before="HD inline int call@(int2) { return $; }"),
    ),
    "operator": feature(
        "struct Vec@ { int x; };\n"
        "template <class T> HD auto sum@(T a, int) -> decltype((a + a).x) { return (a + a).x; }\n"
        "template <class T> HD int sum@(T, long) { return -1; }\n",
        on_both("sum@(Vec@{$}, 0)"),
        on_both(
            "sum@(Vec@{$}, 0)", before="HD Vec@ operator+(Vec@ a, Vec@ b) { return {a.x * b.x}; }"
        ),
    ),
    "completed class": feature(
        "struct Late@;\n"
        "template <class T, int S = sizeof(T)> HD int size@(T*) { return S; }\n"
        "HD inline int size@(const void*) { return 0; }\n",
        on_both("size@((Late@*)nullptr)"),
        on_both("size@((Late@*)nullptr)", before="struct Late@ { char c[$]; };"),
    ),
    "order of evaluation": feature(
        "template <class T> __device__ void put@(T* p, int a, int b) { *p = 100 * a + b; }\n"
        "struct Cursor@ { int at; __device__ int next() { return ++at; } };\n"
        "struct Scope@ { int* f; __device__ Scope@(int* p) : f(p) {}\n"
        "  __device__ ~Scope@() { *f = 7; } };\n"
        "template <class T> __device__ int work@(const Scope@&) { return 1000; }\n",
        Use("Cursor@ c{$}; put@<int>(p, c.at, c.next());"),
        Use("*p = work@<int>(p);"),
    ),
}

SPECIALISATION = {
    "traits": feature(
        "namespace lib@ {\n"
        "template <class T> struct Traits { static constexpr int value = 1000; };\n"
        "template <class T> HD int trait() { return Traits<T>::value; }\n"
        "template <class T> __device__ void store(int* p) { *p = trait<T>(); }\n}\n",
        Use("lib@::store<int*>(p);", "show(lib@::trait<int*>());"),
        Use(
            "lib@::store<int*>(p);",
            "show(lib@::trait<int*>());",
            "template <class T> struct lib@::Traits<T*> { static constexpr int value = $; };",
        ),
        Use("lib@::store<int*>(p);", before="template <> HD int lib@::trait<int*>() { return $; }"),
    ),
    "kernel template": feature(
        "template <int N, class T> __global__ void fill@(T* p) {\n"
        "#pragma unroll\n  for (int i = 0; i < N % 7; ++i) p[i] += p[i + 1] * N;\n}\n",
        Use(before="void run@(int* p) { fill@<$><<<1, 1>>>(p); fill@<3><<<1, 1>>>(p); }"),
        Use(after="template __global__ void fill@<$, float>(float*);"),
        Use(
            before="template <> __global__ void fill@<3, int>(int* p) { *p = $; }",
            after="void run@(int* p) { fill@<3><<<1, 1>>>(p); }",
        ),
    ),
}

LINKAGE = {
    "table that the source defines": feature(
        "extern __device__ const int weights@[4];\n"
        "template <class T> __device__ void look_up@(T* p) { *p = weights@[p[2]]; }\n",
        Use("look_up@(p);", before="__device__ const int weights@[4] = {$, 2, 3, 4};"),
        Use("look_up@(p);", after="__device__ const int weights@[4] = {4, 3, 2, $};"),
    ),
    "sentinel": feature(
        "__device__ const int none@ = -1;\n"
        "template <class T> __device__ const int* find@(const T*) { return &none@; }\n",
        Use("auto found = find@<int>(p); *p = found == &none@ ? $ : 1;"),
    ),
    "internal variable": feature(
        "static __device__ int count@ = 5;\n"
        "template <int N> __device__ void bump@() { count@ += N; }\n",
        Use("*p = count@;"),
        Use("*p = count@;", after="__global__ void writer@() { bump@<$>(); }"),
        Use("bump@<$>(); *p = count@;"),
    ),
    "anonymous type": feature(
        "template <class T> constexpr unsigned id@() {\n  unsigned h = 0;\n"
        "  for (const char* c = __PRETTY_FUNCTION__; *c; ++c) h = h * 31 + *c;\n  return h;\n}\n"
        "namespace { struct Known@ { virtual int f() { return 1; } }; }\n",
        Use(
            host="constexpr unsigned id = id@<Tag@>(); show(id);",
            before="namespace { struct Tag@ {}; }",
        ),
        Use(host="constexpr unsigned id = id@<Known@>(); show(id);"),
        Use(host="show(typeid(Known@).name());"),
        Use(
            before="namespace { __global__ void hidden@(int* p) { *p = $; } }\n"
            "void run@(int* p) { hidden@<<<1, 1>>>(p); }"
        ),
    ),
    "function that is not inlined": feature(
        "__device__ __noinline__ inline int slow@(int x, int y) { return x * y + x / (y | 1); }\n",
        Use("*p = slow@(p[1], $);"),
        Use("*p = slow@(p[1], $);", after="__global__ void too@(int* p) { *p = slow@(3, *p); }"),
        Use(
            "*p = deep@(p[1]);",
            before="__device__ int deep@(int n) { return n ? deep@(n / 2) * deep@(n - $) : 1; }",
        ),
    ),
    "function pointer": feature(
        "__device__ inline int twice@(int x) { return 2 * x; }\n",
        Use("auto f = *p ? twice@ : nullptr; *p = f(p[1] + $);"),
        Use(
            "*p = (*(int (**)(int))p)($);",
            after="__global__ void gives@(int (**f)(int)) { *f = twice@; }",
        ),
        Use(
            "*p = table@[*p & 1](p[1]);",
            before="__device__ int add@(int x) { return x + $; }\n"
            "__device__ int (*table@[2])(int) = {twice@, add@};",
        ),
        Use(
            "Base@ b; Child@ c; *p = (*p ? &b : &c)->f();",
            before="struct Base@ { __device__ virtual int f() { return 1; } };\n"
            "struct Child@ : Base@ { __device__ int f() override { return $; } };",
        ),
    ),
    "variables": feature(
        "__constant__ int gains@[3] = {1, 2, 3};\n",
        Use("*p = gains@[*p];"),
        Use("*p = gains@[1] + own@[*p];", before="__constant__ short own@[2] = {$, 1};"),
        Use("*p = kept@++;", before="__managed__ int kept@ = $;"),
        Use("*p = **at@;", before="__device__ int one@ = $; __device__ int* at@[1] = {&one@};"),
        Use("__shared__ int s[$]; s[*p] = 1; __syncthreads(); *p = s[threadIdx.x];"),
        Use("extern __shared__ int any@[]; any@[*p] = $; __syncthreads(); *p = any@[2];"),
    ),
}

DEVICE = {
    "printf and assert": feature(
        "#include <cassert>\n__device__ inline void check@(int x) { assert(x != 3); }\n",
        Use('printf("%d of $\\n", *p);'),
        Use("assert(*p > $);"),
        Use("check@(*p);"),
    ),
    "bounds": feature(
        "constexpr int threads@ = 128;\n",
        Use("*p = $;", bounds="__launch_bounds__(threads@)"),
        Use("p[threadIdx.x / 64] = $;", bounds="__launch_bounds__(64, 2)"),
        Use("p[threadIdx.x] = p[1] * p[2];", bounds="__maxnreg__(32)"),
    ),
    "arithmetic": feature(
        "template <int N> __device__ float wave@(float x) { return sinf(x) / N + sqrtf(x); }\n",
        Use("*p = wave@<$>(p[1]);"),
        Use("*p = pow(double(p[1]), $.5) + p[2] / double(p[3]);"),
        Use("\n#pragma unroll 2\nfor (int i = 0; i < p[1]; ++i) p[i] += i * $;"),
        Use("*p = sin(double(p[1] + $));"),
        Use(
            'asm volatile("add.s32 %0, %=, $;" : "=r"(*p));',
            after='__global__ void counts@(int* p) { asm("mov.u32 %0, %=;" : "=r"(*p)); }',
        ),
        Use('asm volatile("add.s32 %0, %0, $;" : "+r"(*p));'),
        Use(
            "auto f = [=](int x) { return x * $ + p[2]; }; "
            "*p = f(p[1]) + __shfl_xor_sync(~0u, *p, 1);"
        ),
    ),
}

MACROS = {
    "pushed macro": feature(
        '#define LIMIT@ 1000\n#pragma push_macro("LIMIT@")\n#undef LIMIT@\n#define LIMIT@ 2000\n'
        '#define END@ _Pragma("pop_macro(\\"LIMIT@\\")")\n',
        on_both("LIMIT@"),
        on_both("LIMIT@", before="END@"),
        on_both("LIMIT@", before='#pragma pop_macro("LIMIT@")'),
        on_both("LIMIT@", before="#undef LIMIT@\n#define LIMIT@ $"),
    ),
    "position": feature(
        "#define HERE@ __LINE__\nconstexpr int counted@ = __COUNTER__;\n"
        "HD inline int line@(int at = __builtin_LINE()) { return at; }\n",
        on_both("HERE@ + __COUNTER__ + counted@"),
        on_both("line@()"),
        on_both("sizeof(__FILE__) + __INCLUDE_LEVEL__"),
        Use(host="show(__BASE_FILE__); show(__TIMESTAMP__); show(__func__);"),
        on_both("HERE@", before='#line $ "made@.y"'),
    ),
    "device and host branches": feature(
        "HD inline int side@() {\n#ifdef __CUDA_ARCH__\n  return __CUDA_ARCH__;\n"
        "#else\n  return 0;\n#endif\n}\n",
        on_both("side@() + $"),
        on_both("has@", before='constexpr int has@ =\n#if __has_include("no@.h")\n1 +\n#endif\n$;'),
    ),
}

PRAGMAS = {
    "packing": feature(
        "#pragma pack(push, 2)\nstruct Packed@ { char c; int i; };\n#pragma pack(pop)\n",
        on_both("sizeof(Packed@) + sizeof(Own@)", before="struct Own@ { char c; int i; };"),
        on_both("sizeof(Own@)", before="#pragma pack(1)\nstruct Own@ { char c; int i; };"),
    ),
    "open packing": feature(
        "#pragma pack(2)\n", on_both("sizeof(Own@)", before="struct Own@ { char c; long i; };")
    ),
    "visibility": feature(
        "#pragma GCC visibility push(hidden)\nint quiet@();\n#pragma GCC visibility pop\n",
        Use(host="show(quiet@());", after="int quiet@() { return $; }"),
    ),
    "poison": feature(
        '_Pragma("GCC poison banned@")\n', Use("*p = $;"), Use("*p = 1;", after="int banned@;")
    ),
}

DIAGNOSTICS = {
    "warning that a header makes an error": feature(
        '#pragma GCC diagnostic push\n#pragma GCC diagnostic error "-Wconversion"\n'
        "template <class T> int narrow@(T value) { return value; }\n#pragma GCC diagnostic pop\n",
        Use(host="show(narrow@($));"),
        Use(host="show(narrow@(short($)));"),
        Use(host="show(narrow@($L));"),
    ),
    "unused": feature(
        "template <int N> __device__ void take@(int* p, int x, unsigned char y) { *p = x + y; }\n",
        Use("*p = $;", before="static int helper@() { return 1; }\nstatic __device__ int idle@;"),
        Use("int unset; take@<1>(p, unset, 300);"),
        Use("int unused = $;", "int set; set = 1;"),
        Use("take@<1>(p, $, 2);"),
    ),
    "suppressed": feature(
        "#pragma nv_diag_suppress 550\n[[deprecated]] HD inline int old@() { return 1; }\n",
        Use("int set; set = $;"),
        on_both("old@()"),
        Use("*p = $;", before='#warning soon $\n#pragma message("at $")'),
    ),
    "assertion": feature(
        'template <int N> HD int small@() { static_assert(N < 9000, "large"); return N; }\n',
        on_both("small@<$>()"),
        on_both("small@<1>()"),
        Use("*p = small@<9001>();"),
    ),
}

FEATURES = LOOKUP | SPECIALISATION | LINKAGE | DEVICE | MACROS | PRAGMAS | DIAGNOSTICS
