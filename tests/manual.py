"""The Python blocks of the manual's pages."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def snippets(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def run_snippets(page, **names):
    """Run a page's blocks in order, and return the names that they leave."""
    for code in snippets(page):
        exec(code, names)
    return names
