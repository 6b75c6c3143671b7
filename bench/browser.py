"""Debian's Chromium, driven by Playwright, for the page's tests and its benchmark."""

import contextlib
import shutil
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright


@contextlib.contextmanager
def new_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        chromium.close()


def trace_with_spans(count: int) -> str:
    """Nests of ten instantiations, with ten thousand names."""
    events = (
        '{"ph":"X","pid":1,"tid":0,"name":"InstantiateClass",'
        f'"args":{{"detail":"lib::T{i % 100}<{i % 9973}>"}},'
        f'"ts":{i // 10 * 30 + i % 10},"dur":{30 - 2 * (i % 10)}}}'
        for i in range(count)
    )
    return f'{{"traceEvents":[{",".join(events)}]}}'
