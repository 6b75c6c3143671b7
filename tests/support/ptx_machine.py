"""Runs one thread of a debug kernel's PTX, so that shrinking can be checked with no GPU.

All spaces share one memory. Each new frame is filled with a pattern, so a store that was wrongly
removed shows in the result. It shares no code with cukiln's reader.
"""

import operator
import re
import struct

FUNCTION = re.compile(
    r"^[.\w ]*\.(?:entry|func)\s*(?:\([^)]*\))?\s*([\w$]+)\s*\(([^)]*)\)[^{;]*\{\n(.*?)^\}$",
    re.MULTILINE | re.DOTALL,
)
VARIABLE = re.compile(
    r"^\s*(?:\.\w+ )?\.(?:global|const|shared) \.align \d+ \.[a-z](\d+) "
    r"([\w$]+)(?:\[(\d+)\])?(?: = (.*))?;",
    re.MULTILINE,
)
BINARY = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "shl": operator.lshift, "shr": operator.rshift,
    "min": min, "max": max, "div": lambda a, b: int(a / b), "rem": lambda a, b: a - int(a / b) * b,
}  # fmt: skip
UNARY = {"neg": operator.neg, "not": operator.invert, "abs": abs}
RESULT_ADDRESS, MEMORY_SIZE = 0x1000, 1 << 22


def width_of(kind):
    return 1 if kind == "pred" else int(kind[1:])


def from_bits(bits, kind):
    width = width_of(kind)
    bits &= (1 << width) - 1
    if kind == "f32":
        return struct.unpack("f", bits.to_bytes(4, "little"))[0]
    return bits - (bits >> (width - 1) << width) if kind[0] == "s" else bits


def to_bits(value, kind):
    if kind == "f32":
        return int.from_bytes(struct.pack("f", value), "little")
    return from_bits(int(value), kind)


def read_body(text):
    text = re.sub(r"//.*|^\s*\.loc\s.*", "", text, flags=re.MULTILINE)
    statements, labels = [], {}
    for statement in text.split(";"):
        while match := re.match(r"\s*(?:[{}]|([\w$]+):(?!:))", statement):
            labels[match[1]] = len(statements)
            statement = statement[match.end() :]
        statements.append(" ".join(statement.split()))
    return statements, labels


class Machine:
    def __init__(self, ptx):
        self.memory = bytearray(b"\xa5" * MEMORY_SIZE)
        self.top, self.events, self.symbols = 2 * RESULT_ADDRESS, [], {}
        self.functions = {
            name: (re.findall(r"[\w$]+_param_\d+", parameters), body)
            for name, parameters, body in FUNCTION.findall(ptx)
        }
        self.bodies = {}
        self.symbols = {name: self.allocate(8) for name in self.functions}
        variables = VARIABLE.findall(ptx)
        for bits, name, count, _ in variables:
            self.symbols[name] = self.allocate(int(bits) // 8 * int(count or 1), b"\0")
        for bits, name, _, values in variables:
            for index, value in enumerate(re.findall(r"[\w$-]+", values.replace("generic", ""))):
                self.store(
                    self.symbols[name] + index * int(bits) // 8,
                    int(bits) // 8,
                    self.value(value, {}),
                )

    def run_kernel(self, name, count):
        """For kernel(int* out): gives its first `count` numbers, and its other effects."""
        self.memory[RESULT_ADDRESS : 2 * RESULT_ADDRESS] = bytes(RESULT_ADDRESS)
        argument = self.allocate(8)
        self.store(argument, 8, RESULT_ADDRESS)
        self.call(name, [argument], 0)
        return list(struct.unpack_from(f"{count}i", self.memory, RESULT_ADDRESS)), self.events

    def allocate(self, size, fill=b"\xa5"):
        start, self.top = self.top, self.top + (size + 15) // 16 * 16
        self.memory[start : start + size] = fill * size
        return start

    def load(self, address, size):
        assert RESULT_ADDRESS <= address < MEMORY_SIZE, "a wild pointer"
        return int.from_bytes(self.memory[address : address + size], "little")

    def store(self, address, size, bits):
        self.load(address, size)
        self.memory[address : address + size] = (bits % (1 << 8 * size)).to_bytes(size, "little")

    def value(self, operand, names):
        if operand.startswith("["):
            return sum(self.value(part, names) for part in operand[1:-1].split("+"))
        if operand.startswith("0f"):
            return int(operand[2:], 16)
        if re.match(r"-?\d", operand):
            return int(operand.rstrip("U"), 0)
        if operand.startswith("%"):  # cicc also copies registers that it never sets.
            return names.get(operand, 0 if "." in operand else 0xA5A5A5A5A5A5A5A5)
        return names[operand] if operand in names else self.symbols[operand]

    def call(self, name, arguments, result):
        if name == "vprintf":
            text, values = (self.load(argument, 8) for argument in arguments)
            text = self.memory[text : self.memory.index(0, text)].decode()
            self.events.append(
                text % tuple(self.load(values + 4 * i, 4) for i in range(text.count("%")))
            )
            return
        parameters, body = self.functions[name]
        statements, labels = self.bodies.get(name) or self.bodies.setdefault(name, read_body(body))
        names = {"func_retval0": result, **dict(zip(parameters, arguments, strict=True))}
        top, at = self.top, 0
        while at < len(statements):
            guard, opcode, rest = re.fullmatch(r"(?:@(\S+) )?(\S*) ?(.*)", statements[at]).groups()
            at += 1
            if guard and bool(self.value(guard.lstrip("!"), names) & 1) == guard.startswith("!"):
                continue
            if opcode == "ret":
                break
            if opcode.startswith("bra"):
                at = labels[rest]
            elif opcode in (".local", ".param"):
                variable, size = re.search(r"([\w$]+)(?:\[(\d+)\])?$", rest).groups()
                names[variable] = self.allocate(int(size or 8))
            elif opcode.startswith("call"):
                self.make_call(rest, names)
            elif opcode and not opcode.startswith(".") and ".callprototype" not in rest:
                self.execute(opcode.split("."), re.findall(r"\{[^}]*\}|[^, ]+", rest), names)
        self.top = top

    def make_call(self, text, names):
        result, target, arguments = re.match(r"(?:\((\w+)\), )?(\S+), \((.*?)\)", text).groups()
        if target.startswith("%"):
            target = next(name for name in self.functions if self.symbols[name] == names[target])
        self.call(target, [names[one] for one in re.findall(r"\w+", arguments)], names.get(result))

    def execute(self, parts, operands, names):
        name, kind = parts[0], parts[-1]
        if name in ("bar", "barrier", "membar", "fence"):
            self.events.append(name)
        elif name in ("ld", "st"):
            values, address = operands if name == "ld" else operands[::-1]
            size = width_of(kind) // 8
            if "volatile" in parts:
                self.events.append(f"volatile {name}")
            for index, one in enumerate(re.findall(r"[^{}, ]+", values)):
                place = self.value(address, names) + index * size
                if name == "st":
                    self.store(place, size, self.value(one, names))
                else:
                    names[one] = from_bits(self.load(place, size), kind.replace("f", "b"))
        elif name == "atom":
            place, size = self.value(operands[1], names), width_of(kind) // 8
            old = names[operands[0]] = self.load(place, size)
            self.store(place, size, BINARY[parts[-2]](old, self.value(operands[2], names)))
        elif name in ("mov", "cvta"):
            self.move(width_of(kind), *(re.findall(r"[^{}, ]+", one) for one in operands), names)
        else:
            values = [from_bits(self.value(one, names), kind) for one in operands[1:]]
            names[operands[0]] = self.compute(parts, values)

    def move(self, width, targets, sources, names):
        part = width // len(sources)
        bits = sum(
            self.value(one, names) % (1 << part) << i * part for i, one in enumerate(sources)
        )
        part = width // len(targets)
        names.update({one: (bits >> i * part) % (1 << part) for i, one in enumerate(targets)})

    @staticmethod
    def compute(parts, values):
        name, kind = parts[0], parts[-1]
        if name == "setp":
            return int(getattr(operator, parts[1].rstrip("u"))(*values))
        if name == "cvt":
            return to_bits(values[0], parts[-2])
        if name == "selp":
            return to_bits(values[0] if values[2] else values[1], kind)
        kind = f"{kind[0]}{2 * width_of(kind)}" if "wide" in parts else kind
        if name in ("fma", "mad"):
            return to_bits(values[0] * values[1] + values[2], kind)
        return to_bits({**BINARY, **UNARY}[name](*values), kind)
