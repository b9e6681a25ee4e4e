"""The text that a benchmark runs on."""

from pathlib import Path

from fastglove.text.demo import demo_documents


def corpus_or_demo(path: str | None, folder: Path) -> Path:
    """`path` as given, or else the demo corpus written into `folder`."""
    if path is not None:
        return Path(path).resolve(strict=True)
    demo = folder / "demo.txt"
    demo.write_text("".join(" ".join(words) + "\n" for words in demo_documents()))
    return demo
