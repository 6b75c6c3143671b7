"""Python functions as gdb's hooks, after any that the user has defined."""

from __future__ import annotations

from collections.abc import Callable

import gdb

COMMAND = "maintenance cukiln-hook"
_actions: list[Callable[[], None]] = []


class _Dispatch(gdb.Command):  # type: ignore[misc]
    """Runs one of cukiln's hooks."""

    def invoke(self, number: str, from_terminal: bool) -> None:
        _actions[int(number)]()


def add_hook(name: str, action: Callable[[], None]) -> None:
    if not _actions:
        _Dispatch(COMMAND, gdb.COMMAND_MAINTENANCE)
    try:
        earlier = gdb.execute(f"show user {name}", to_string=True).strip().splitlines()[1:]
    except gdb.error:
        earlier = []
    with gdb.with_parameter("confirm", False):
        gdb.execute("\n".join([f"define {name}", *earlier, f"{COMMAND} {len(_actions)}", "end"]))
    _actions.append(action)
