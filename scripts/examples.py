"""Runs the manual's examples, and writes their output below them. Run `python -m scripts.examples`.

An example's output is what it prints, and then the value of its last line, as in a notebook. It is
written only where a `text` block already follows the example.
"""

import ast
import re
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import syflow_widgets as sw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WIDTH = 110
_EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?", re.M | re.S
)
_DISPLAY = "display.width", WIDTH, "display.max_columns", 20, "display.max_colwidth", 72


def examples_of(page: Path) -> list[re.Match[str]]:
    return [*_EXAMPLE.finditer(page.read_text("utf-8"))]


def with_current_output(page: Path) -> str:
    """Run a page's examples in order, and return its text with their present output."""
    names: dict[str, Any] = {"sw": sw}

    def rewritten(example: re.Match[str]) -> str:
        # The code is padded to its place on the page, so that a traceback points there.
        padding = "\n" * example.string.count("\n", 0, example.start("code"))
        output = _run(padding + example["code"], page, names)
        if example["output"] is None:
            return example[0]
        return f"```python\n{example['code']}```\n\n```text\n{output}```\n"

    with TemporaryDirectory() as folder, chdir(folder), pd.option_context(*_DISPLAY):
        return _EXAMPLE.sub(rewritten, page.read_text("utf-8"))


def _run(code: str, page: Path, names: dict[str, Any]) -> str:
    tree, value = ast.parse(code, page), None
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    with redirect_stdout(StringIO()) as printed, redirect_stderr(StringIO()):
        exec(compile(tree, page, "exec"), names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), page, "eval"), names)
        if isinstance(value, sw.Explorer):
            # It searches in the background, so a failure shows only to one who waits.
            assert value.session.subgroups, f"An explorer in {page.name} found no rule."
        elif value is not None:
            print(repr(value))
    lines = (line.rstrip() for line in printed.getvalue().splitlines())
    return "".join(_wrapped(line) + "\n" for line in lines)


def _wrapped(line: str) -> str:
    """Break a long sentence. A line of a table, whose cells are spaced apart, stays whole."""
    return line if "  " in line else textwrap.fill(line, WIDTH, break_on_hyphens=False)


if __name__ == "__main__":
    for each in [ROOT / name for name in sys.argv[1:]] or filter(examples_of, PAGES):
        each.write_text(with_current_output(each), "utf-8")
