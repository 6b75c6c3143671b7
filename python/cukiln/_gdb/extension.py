"""Printers for CuTe's values, and the entry to all of the extension."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import gdb

from . import focus, frames
from .frames import demangle
from .notation import NotCute, Type, in_cute_notation, parse_type

# Device code has no namespaces in its types' names, so the members must agree too.
PRINTED = re.compile(
    r"(cute::)?(Tensor|Layout|ComposedLayout|tuple|Shape|Stride|Coord|Tile|ArithmeticTuple|C)<"
)
BASE_PREFIX = "__b_"


def demangle_type(mangled: str) -> str:
    return demangle(f"_ZTS{mangled}").replace("typeinfo name for ", "", 1)


def name_of(of: Any) -> str:
    """CUDA 12 gives a type's name mangled."""
    name = of.name or ""
    return demangle_type(name[2:]) if name.startswith("_ZN4cute") else name


def stored_elements(of: Any, spelled: list[Type]) -> Iterator[Type]:
    """A tuple keeps each element that is not empty as `first_`, and the later ones in `rest_`."""
    while of.fields() and of.fields()[0].is_base_class:
        of = of.fields()[0].type.strip_typedefs()
    for element in spelled:
        members = (
            {field.name: field.type.strip_typedefs() for field in of.fields()}
            if of is not None
            else {}
        )
        first, of = members.get("first_"), members.get("rest_")
        if first is None:
            yield element
        else:
            yield exact_type(first) if PRINTED.match(name_of(first)) else parse_type(str(first))


def exact_type(of: Any) -> Type:
    """CUDA 13 names a type as the source first spelled it, with aliases such as `type`.

    13.0 gives a base class that is not empty as a member, whose name is the mangled type.
    """
    of = of.strip_typedefs().unqualified()
    spelled = parse_type(name_of(of))
    fields = of.fields()
    if name_of(of).startswith("cute::") or not fields:
        return spelled
    if fields[0].is_base_class:
        return Type(spelled.name, list(stored_elements(of, spelled.arguments)))
    if spelled.name == "Tensor" and [field.name for field in fields] == ["rep_"]:
        stored = fields[0].type.strip_typedefs()
        if stored.fields() and not stored.fields()[0].is_base_class:
            return Type("Tensor", exact_type(stored).arguments[::-1])
        return Type("Tensor", list(stored_elements(stored, spelled.arguments[::-1]))[::-1])
    if not (fields[0].name or "").startswith(f"{BASE_PREFIX}N4cute"):
        raise NotCute
    described = demangle_type(fields[0].name[len(BASE_PREFIX) :])
    if described.startswith("_Z"):
        return spelled
    base = parse_type(described)
    return Type(spelled.name, base.arguments[2:] if base.name == "ESO" else base.arguments)


def scalars_of(value: Any) -> Iterator[str]:
    of = value.type.strip_typedefs()
    if of.code == gdb.TYPE_CODE_STRUCT:
        for field in of.fields():
            if hasattr(field, "bitpos"):  # Not static.
                yield from scalars_of(value[field])
    elif of.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL):
        yield (hex if of.code == gdb.TYPE_CODE_PTR else str)(int(value))
    else:
        yield str(value)


class CutePrinter:
    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text


def find_printer(value: Any) -> CutePrinter | None:
    try:
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        of = value.type.strip_typedefs().unqualified()
        if of.code != gdb.TYPE_CODE_STRUCT or not PRINTED.match(name_of(of)):
            return None
        return CutePrinter(in_cute_notation(exact_type(of), list(scalars_of(value))))
    except (NotCute, gdb.error):
        return None


def register() -> None:
    gdb.pretty_printers.append(find_printer)
    focus.register()
    frames.register()
