"""A seeded generator of small CUDA programs, each one edit away from the last."""

import random
from dataclasses import dataclass

from support.features import FEATURES, Use

PREAMBLE = """\
#pragma once
#include <cstdio>
#include <typeinfo>
#define HD __host__ __device__
inline void show(long number) { printf("%ld\\n", number); }
inline void show(const char* text) { puts(text); }
inline void show(int number) { show(long(number)); }
inline void show(unsigned number) { show(long(number)); }
inline void show(unsigned long number) { show(long(number)); }
"""
MODES = ["-c", "-c", "-c", "-dc", "-cubin", "-ptx"]
TARGETS = [
    "-arch=sm_80",
    "-arch=sm_90",
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_89,code=sm_89",
]
OPTIONS = [
    "-O2",
    "-lineinfo",
    "--use_fast_math",
    "-std=c++20",
    "-Xptxas -v",
    "-Xcompiler -Wall",
    "-Xcompiler -fPIC",
    "-Werror all-warnings",
    "-MD",
]
MISTAKES = [
    Use("*p = misspelt;"),
    Use(host="int x = 1"),
    Use('asm volatile("no_such_instruction;");'),
    Use(before='#include "missing.h"'),
]


@dataclass
class Part:
    feature: int
    use: Use
    value: int


class Project:
    """A header and a source. `files` and `arguments` give the present state."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        # Consecutive seeds take the features in turn, so that a few projects meet them all.
        names = list(FEATURES)
        chosen = [names[(7 * seed + i) % len(names)] for i in range(7)] + rng.sample(names, 2)
        self.features = [FEATURES[name] for name in chosen]
        self.mode = MODES[seed % len(MODES)]
        target = rng.choice(TARGETS if self.mode in ("-c", "-dc") else TARGETS[:2])
        self.flags = [target, *(option for option in OPTIONS if rng.random() < 0.2)]
        self.name, self.comment_lines, self.header_value = "a.cu", 0, 1
        self.parts = [self.new_part(i) for i in range(len(self.features))]
        self.last_good = None

    @property
    def arguments(self):
        return " ".join([self.mode, *self.flags, f"'{self.name}'", "-o out"])

    def new_part(self, index):
        return Part(index, self.random.choice(self.features[index].uses), self.new_value())

    def new_value(self):
        return self.random.randrange(2, 200)

    def edit(self, last_compiled):
        """After a failure, most edits start from the last program that compiled."""
        rng = self.random
        if last_compiled:
            self.last_good = list(self.parts)
        elif self.last_good not in (None, self.parts):
            self.parts = list(self.last_good)
        else:
            self.parts, self.last_good = rng.sample(self.parts, len(self.parts) // 2), None
        for _ in range(rng.choice((1, 1, 2, 4))):
            rng.choices(
                [self.swap_use, self.change_value, self.remove, self.reorder, self.comment],
                [8, 4, 1, 1, 1],
            )[0]()
        if (chance := rng.random()) < 0.1:
            self.parts.append(Part(len(self.features), rng.choice(MISTAKES), 0))
        elif chance < 0.2:
            self.name = rng.choice(["a.cu", "b.cu", "sub dir/a.cu", "much_longer_name.cu"])
        elif chance < 0.25:
            self.header_value += 1

    def swap_use(self):
        index = self.random.randrange(len(self.features))
        others = [part for part in self.parts if part.feature != index]
        others.insert(self.random.randint(0, len(others)), self.new_part(index))
        self.parts = others

    def change_value(self):
        if self.parts:
            at = self.random.randrange(len(self.parts))
            self.parts[at] = Part(self.parts[at].feature, self.parts[at].use, self.new_value())

    def remove(self):
        self.parts = [part for part in self.parts if self.random.random() < 0.8]

    def reorder(self):
        self.random.shuffle(self.parts)

    def comment(self):
        self.comment_lines = self.random.randrange(5)

    def files(self):
        header = PREAMBLE + f"constexpr int version = {self.header_value};\n"
        header += "".join(f.header.replace("@", f"_{i}") for i, f in enumerate(self.features))
        source = "// Edited.\n" * self.comment_lines + "#include <library.cuh>\n"
        main = "int main() {\n  show(version);\n"
        for part in self.parts:
            use = part.use
            text = f"{use.before}\n"
            if use.device:
                text += (
                    f"__global__ void {use.bounds} k@(int* p) {{ {use.device} p[9] = version; }}\n"
                )
            source += self.fill(f"{text}{use.after}\n", part)
            main += self.fill(f"  {{ {use.host} }}\n", part)
        return {"include/library.cuh": header, self.name: source + main + "}\n"}

    @staticmethod
    def fill(text, part):
        return text.replace("@", f"_{part.feature}").replace("$", str(part.value))
