"""Commands that introduce fastglove and its files: demo and info."""

import platform
from typing import Any

import click

import fastglove
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.terminal import print_json, print_table, show_progress
lazy from fastglove._io.folders import StoredFolder, check_output_folder, stored_kind
lazy from fastglove._native.dispatch import runnable
lazy from fastglove._runtime.resources import Resources, format_size
lazy from fastglove._runtime.simd import choose_simd
lazy from fastglove.text.demo import demo_documents

_DEMO_WORDS = ("rows", "sine", "error", "file", "integer", "largest", "socket", "gaussian")


@click.command()
@shared.output("Also save the model in this folder.", required=False)
def demo(output: str | None) -> None:
    """Train on Python's own docstrings, and show some neighbours."""
    if output is not None:
        check_output_folder(output, "model")
    documents = demo_documents()
    size = sum(map(len, documents))
    click.echo(f"Training on {size:,} words from the docstrings of Python, NumPy and SciPy.")
    with show_progress() as progress:
        model = fastglove.Trainer.best(dim=50).fit(documents, progress=progress)
    vectors = model.vectors
    rows = [
        (word, "->", ", ".join(near for near, _ in vectors.most_similar(word, topn=6)))
        for word in _DEMO_WORDS
        if word in vectors
    ]
    click.echo("\nNearest neighbours:")
    print_table(rows, left=3)
    if output is not None:
        model.save(output)
    click.echo("\nNext: fastglove train your-text.txt --prose --best -o model")
    click.echo("Then: fastglove neighbors model WORD")


@click.command()
@click.argument("path", required=False)
@shared.as_json
def info(path: str | None, as_json: bool) -> None:
    """Describe this installation, or the saved folder or vector file at PATH."""
    facts = _installation() if path is None else _contents(path)
    if as_json:
        print_json(facts)
        return
    rows = []
    for name, value in facts.items():
        for key, item in value.items() if isinstance(value, dict) else [("", value)]:
            rows.append((f"{name} {key}".strip().replace("_", " "), _brief(item)))
    print_table(rows, left=2)


def _installation() -> dict[str, Any]:
    resources = Resources.resolve()
    return {
        "version": fastglove.__version__,
        "python": platform.python_version(),
        "simd": choose_simd().name,
        "simd_available": runnable(),
        "threads": resources.threads,
        "memory": format_size(resources.memory),
        "workdir": str(resources.scratch_folder()),
    }


def _contents(path: str) -> dict[str, Any]:
    if stored_kind(path) is None:
        vectors = fastglove.Vectors.load(path)
        return {"kind": "vector file", "words": len(vectors), "dim": vectors.dim}
    folder = StoredFolder(path)
    for name in folder.files:
        folder.verified(name)
    return {"kind": folder.kind, **folder.details}


def _brief(value: object) -> str:
    if isinstance(value, list):
        shown = value if len(value) <= 8 else [*value[:3], "...", *value[-3:]]
        return " ".join(map(_brief, shown)) or "none"
    if isinstance(value, float):
        return f"{value:.4g}"
    return (
        f"{value:,}" if type(value) is int else "none" if value is None else printable(str(value))
    )
