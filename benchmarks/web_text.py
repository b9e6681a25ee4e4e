"""Generated text with the word frequencies of a web crawl."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

TOKENS_PER_FILE = 4_000_000
_TOKENS_AT_ONCE = 250_000
_CORE_WORDS, _TAIL_POWER = 8000, 1.8  # Zipf's law holds for the core, and the tail falls faster
_JUNK_SHARE = 0.02  # ids and addresses, which hardly ever come twice
_REPEAT_SHARE, _REPEAT_REACH = 0.3, 100  # a text returns to the words that it has used
_LINE_TOKENS = 60
_SPELLED_WORDS = 1 << 19


def web_files(folder: Path, tokens: int) -> list[Path]:
    """Compressed files that hold at least `tokens`. Those that are there already are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{n:04}.txt.gz" for n in range(-(-tokens // TOKENS_PER_FILE))]
    common = _spelled(np.arange(_SPELLED_WORDS))

    def write(number: int) -> None:
        random, partial = np.random.default_rng(number), folder / f".{number}.gz"
        with xopen(partial, "wb", compresslevel=1, threads=0) as file:
            for _ in range(TOKENS_PER_FILE // _TOKENS_AT_ONCE):
                ranks = _ranks(random, _TOKENS_AT_ONCE)
                letters, rare = common.take(ranks, 0, mode="clip"), ranks >= _SPELLED_WORDS
                letters[rare] = _spelled(ranks[rare])
                letters[random.integers(len(ranks), size=len(ranks) // _LINE_TOKENS), -1] = 10
                file.write(letters.tobytes().translate(None, b"\0"))
        partial.rename(paths[number])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, (n for n, path in enumerate(paths) if not path.exists())))
    return paths


def _ranks(random: np.random.Generator, size: int) -> NDArray[np.int64]:
    core, power = np.log(_CORE_WORDS), _TAIL_POWER - 1
    draws = random.random(size) * (core + 1 / power)
    ranks, tail = np.exp(draws), np.flatnonzero(draws > core)
    ranks[tail] = _CORE_WORDS * (1 - power * (draws[tail] - core)).clip(1e-6) ** (-1 / power)
    repeats = random.integers(_REPEAT_REACH, size, int(_REPEAT_SHARE * size))
    ranks[repeats] = ranks[repeats - random.integers(1, _REPEAT_REACH, len(repeats))]
    junk = random.integers(size, size=int(_JUNK_SHARE * size))
    ranks[junk] = random.integers(1 << 40, size=len(junk))
    return ranks.astype(np.int64)


def _spelled(ranks: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Each rank as letters of its own, more for a rarer word, then padding and a space."""
    letters, rest = np.zeros((len(ranks), 12), np.uint8), ranks * 676 + ranks * 271 % 676
    for column in letters.T[:-1]:
        column[:], rest = np.where(rest > 0, rest % 26 + ord("a"), 0), rest // 26
    letters[:, -1] = ord(" ")
    return letters
