"""A corpus that every machine has: the docstrings of the standard library, NumPy and SciPy."""

import os
import re
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_WORD = re.compile(r"(?<![\w./\\])[a-z]+(?![\w(/])")
_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test", "__pycache__"}


def demo_documents() -> list[list[str]]:
    """The words of each paragraph of prose; examples and repeated paragraphs are left out."""
    paragraphs: dict[str, None] = {}
    for path in _source_files():
        for docstring in _DOCSTRING.findall(path.read_text("utf-8", "replace")):
            paragraphs |= dict.fromkeys(re.split(r"\n\s*\n", docstring.lower()))
    documents = (_WORD.findall(text) for text in paragraphs if ">>>" not in text)
    return [words for words in documents if len(words) > 2]


def _source_files() -> Iterator[Path]:
    specs = map(find_spec, ("numpy", "scipy"))
    packages = [os.path.dirname(spec.origin) for spec in specs if spec and spec.origin]
    for root in (sysconfig.get_path("stdlib"), *packages):
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
