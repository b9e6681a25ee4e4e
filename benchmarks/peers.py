"""Python peers, each run as a process of its own: python peers.py NAME CORPUS OUT ...

Each writes OUT.npz, and prints the seconds that its epochs took.
"""

import sys
import time
from collections import Counter
from typing import Any

import numpy as np


def glove_python(corpus: str, dim: int, window: int, epochs: int, threads: int) -> dict[str, Any]:
    from glove import Corpus, Glove

    with open(corpus, encoding="utf-8") as lines:
        totals = Counter(word for line in lines for word in line.split())
        words = [word for word, count in totals.most_common() if count >= 5]
        counts = Corpus({word: row for row, word in enumerate(words)})
        lines.seek(0)
        counts.fit(map(str.split, lines), window=window, ignore_missing=True)
    model, start = Glove(no_components=dim, max_count=10), time.perf_counter()
    model.fit(counts.matrix, epochs=epochs, no_threads=threads)
    print(time.perf_counter() - start)
    return {"words": "\n".join(words), "vectors": model.word_vectors}


def gensim_skipgram(
    corpus: str, dim: int, window: int, epochs: int, threads: int
) -> dict[str, Any]:
    from gensim.models import Word2Vec

    model = Word2Vec(
        corpus_file=corpus, vector_size=dim, window=window, epochs=epochs, workers=threads, sg=1
    )
    print(model.total_train_time)
    return {"words": "\n".join(model.wv.index_to_key), "vectors": model.wv.vectors}


if __name__ == "__main__":
    name, corpus, out, *numbers = sys.argv[1:]
    peer = {"glove-python": glove_python, "gensim": gensim_skipgram}[name]
    np.savez(out, **peer(corpus, *map(int, numbers)))
