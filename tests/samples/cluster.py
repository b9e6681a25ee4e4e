"""The two months of text that docs/cluster.md uses."""

from pathlib import Path


def prepare():
    lines = Path("corpus.txt").read_bytes().splitlines(keepends=True)
    Path("january.txt").write_bytes(b"".join(lines[::2]))
    Path("february.txt").write_bytes(b"".join(lines[1::2]))
