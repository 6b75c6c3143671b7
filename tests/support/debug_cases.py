"""Kernels with effects in odd places, behind a library whose every function counts as plumbing."""

import random

LIBRARY_PATH = "third_party/kit/kit.cuh"
LIBRARY = """\
#pragma once
#include <cstdio>
#define KIT __forceinline__ __device__
namespace kit {
struct Tag {};
template <int N> KIT Tag idle(Tag tag) { if constexpr (N > 0) idle<N - 1>(tag); return tag; }
template <class T> KIT T& same(T& value) { idle<20>(Tag{}); return value; }
template <class T> struct Box { T* inside; };
template <class T> KIT Tag set(T& to, T value) { same(to) = value; return {}; }
template <class T> KIT Tag set_boxed(Box<T> box, T value) { return set(*box.inside, value); }
template <class T> KIT Tag set_far(T** to, T value) { T* near = *to; return set(*near, value); }
template <class T> KIT T via_frame(T value) { T own{}; set_boxed(Box<T>{&own}, value); return own; }
template <class T> KIT void as_number(T* to, T value) { set(*(T*)((size_t)to ^ 4), value); }
template <class T> KIT void add_atomically(T* to) { atomicAdd(&same(*to), T(5)); }
template <class T> KIT void say(T value) { printf("said %d\\n", value); }
template <class T> KIT void wait(T) { __syncthreads(); }
template <class T> KIT void peek(T* at) { T unused = *(volatile T*)at; (void)unused; }
template <class T> KIT void in_assembly(T* to) { asm volatile("st.u32 [%0], 8;" ::"l"(to)); }
template <class T> __device__ void count_down(T* to, T n) {
  if (n > 0) *to += n, count_down(to, n - 1);
}
template <class T> __device__ T counter;
template <class T> KIT void bump() { ++counter<T>; }
template <class T> KIT T& kept() { static T value = 40; return value; }
template <class T> KIT T& in_shared() { __shared__ T value; return value; }
template <class F> KIT void invoke(F&& function) { same(function)(); }
template <class T> struct Guard { T* to; __device__ ~Guard() { set(*to, T(13)); } };
template <class T> KIT void guarded(T* to) { Guard<T> guard{to}; }
template <class T> struct Shape { __device__ virtual void put(T*) {} };
template <class T> struct Square : Shape<T> {
  __device__ void put(T* to) override { set(*to, T(14)); }
};
template <class T> KIT void put(Shape<T>& shape, T* to) { shape.put(to); }
template <class T> KIT void in_a_loop(T* to) { for (int i = 0; i < 3; ++i) set(to[0], to[0] + 5); }
template <class T> KIT void through(Tag (*function)(T&, T), T* to) { function(*to, T(16)); }
template <class T> KIT void all(T* out) {
  set(out[0], 1);
  set_boxed(Box<T>{out + 1}, 2);
  T* third = out + 2;
  set_far(&third, 3);
  set(out[3], via_frame(4));
  add_atomically(out + 4);
  as_number(out + 4, 6);
  say(7);
  wait(Tag{});
  peek(out);
  in_assembly(out + 6);
  count_down(out + 7, 4);
  bump<T>(), bump<T>();
  set(out[8], counter<T>);
  ++kept<T>();
  set(out[9], kept<T>());
  set(in_shared<T>(), 11);
  set(out[10], in_shared<T>());
  guarded(out + 12);
  Square<T> square;
  put<T>(square, out + 13);
  in_a_loop(out + 14);
  through(set<T>, out + 15);
}
}  // namespace kit
"""
EFFECTS_KERNEL = f"""\
#include "{LIBRARY_PATH}"
__device__ void never_needed(int) {{}}
extern "C" __global__ void k(int* out) {{
  kit::all(out);
  int twelve = 12;
  kit::invoke([&] {{
    out[11] = twelve;
  }});
  never_needed(twelve);
}}
"""
EFFECTS = [1, 2, 3, 4, 5, 6, 8, 10, 2, 41, 11, 12, 13, 14, 15, 16]

MAIN = """\
#include <cstdio>
int main() {
  int *device, host[16] = {};
  cudaMalloc(&device, sizeof host);
  cudaMemset(device, 0, sizeof host);
  k<<<1, 1>>>(device);
  if (cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  for (int value : host) printf("%d ", value);
}
"""

CUTE_KERNEL = """\
#include <cute/tensor.hpp>
using namespace cute;
extern "C" __global__ void k(int* out) {
  auto a = make_tensor<float>(Shape<_2, _3>{});
  auto b = make_tensor<float>(Shape<_2, _3>{}, LayoutRight{});
  auto c = make_tensor<float>(Shape<_2, _2>{});
  for (int i = 0; i < 6; ++i) a(i) = i + 1, b(i) = 2 * i;
  clear(c);
  gemm(a, b, c);
  int rows = out[15] + 2;
  auto layout = make_layout(make_shape(rows, _2{}), make_stride(_2{}, rows - 1));
  copy(c, make_tensor(make_gmem_ptr(out), layout));
  out[4] = composition(Swizzle<2, 0, 2>{}, make_layout(make_shape(rows + 2, _4{})))(3, 2);
}
"""
CUTE_RESULT = [52, 70, 64, 88, 9]

RANDOM_TYPES = """\
struct Empty {};
struct Pair { int a, b; };
struct Link { int* to; Pair pair; };
"""
PARAMETERS = "int n, int* p, int** pp, Pair v, Pair& r, Link l, Link* lp, Empty e"


def random_library(seed, count=14):
    """Functions f0, f1, ... that alias, copy and overwrite through every kind of parameter."""
    pick = random.Random(seed).choice

    def place():
        return pick(
            [
                "x",
                "y",
                "n",
                "*p",
                "**pp",
                "v.a",
                "r.b",
                "*l.to",
                "lp->pair.a",
                "*lp->to",
                "own.b",
                "*q",
                "link.pair.b",
                "*link.to",
                "row[n & 1]",
            ]
        )

    def address():
        return pick(
            [
                "&x",
                "&y",
                "&n",
                "p",
                "*pp",
                "&v.b",
                "&r.a",
                "l.to",
                "lp->to",
                "&own.a",
                "q",
                "row + 1",
            ]
        )

    def pair():
        return pick(["v", "r", "own", "l.pair", "lp->pair", "link.pair"])

    def call(index):
        arguments = [
            pick([place(), "3"]),
            address(),
            pick(["&q", "&link.to", "&l.to"]),
            pair(),
            pair(),
            pick(["l", "*lp", "link"]),
            pick(["&link", "&l"]),
            "e",
        ]
        return f"f{pick(range(max(0, index - 4), index))}({', '.join(arguments)})"

    # Only a function's own pointers are set, so none outlives what it points to.
    def statement(index):
        plain = [
            f"{place()} = {place()} + {pick(range(9))};",
            f"{pick(['x', 'y', 'own.b'])} = {place()};",
            f"{pick(['q', 'link.to'])} = {address()};",
            f"{pick(['own', 'v', pair()])} = {pair()};",
            f"if ({place()} & 1) {pick(['x', place()])} = {place()};",
        ]
        calls = [f"{call(index)};", f"{pick(['x', place()])} = {call(index)};"] * 2 if index else []
        return pick(plain + calls)

    locals_ = "int x = 1, y = 2, row[2] = {3, 4}, *q = &y; Pair own{5, 6}; Link link{&x, {7, 8}};"
    return RANDOM_TYPES + "".join(
        f"__forceinline__ __device__ int f{index}({PARAMETERS}) {{\n  {locals_}\n"
        + "".join(f"  {statement(index)}\n" for _ in range(pick(range(1, 5))))
        + f"  return {pick(['0', 'x', place()])};\n}}\n"
        for index in range(count)
    )


def random_kernel(seeds, count=14):
    """Nine numbers for each function of each library."""
    text = "".join(
        f'namespace n{seed} {{\n#include "third_party/{seed}.cuh"\n}}\n' for seed in seeds
    )
    for seed in seeds:
        text += f'extern "C" __global__ void k{seed}(int* out) {{\n  using namespace n{seed};\n'
        for index in range(count):
            text += (
                "  { int* far = out + 1; Link link{out + 2, {10, 11}}; Pair pair{12, 13};\n"
                f"    out[3] = f{index}(9, out, &far, {{14, 15}}, pair,"
                " {out + 4, {16, 17}}, &link, {});\n"
                "    out[5] = pair.a, out[6] = pair.b,"
                " out[7] = link.pair.a, out[8] = link.pair.b; out += 9; }\n"
            )
        text += "}\n"
    return text
