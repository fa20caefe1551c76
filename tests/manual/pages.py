"""The manual's pages, and the fenced blocks on them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [text for language, text in FENCE.findall(page.read_text("utf-8")) if language in languages]


def each(pages):
    """The keyword arguments of `parametrize`."""
    return {"argvalues": pages, "ids": [str(page.relative_to(ROOT)) for page in pages]}


def pages_with(*languages):
    return each([page for page in PAGES if blocks(page, *languages)])
