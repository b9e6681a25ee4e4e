"""Python peers, each run as a process of its own: python peers.py NAME CORPUS OUT ...

Each writes OUT.npz, and prints the seconds that its epochs took.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Result = tuple[list[str], Any]


def glove_python(corpus: str, dim: int, window: int, epochs: int, threads: int) -> Result:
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
    return words, model.word_vectors


def gensim(corpus: str, dim: int, window: int, epochs: int, threads: int, **options: Any) -> Result:
    from gensim.models import Word2Vec

    sizes = {"vector_size": dim, "window": window, "epochs": epochs, "workers": threads}
    model = Word2Vec(corpus_file=corpus, **sizes, **options)
    print(model.total_train_time)
    return model.wv.index_to_key, model.wv.vectors


def fasttext(corpus: str, dim: int, window: int, epochs: int, threads: int, neg: int = 5) -> Result:
    from fasttext import train_unsupervised

    start = time.perf_counter()
    sizes = {"dim": dim, "ws": window, "epoch": epochs, "thread": threads, "neg": neg}
    model = train_unsupervised(corpus, **sizes, verbose=0)
    print(time.perf_counter() - start)
    return model.words, np.array([model.get_word_vector(word) for word in model.words])


class Peer(NamedTuple):
    train: Callable[..., Result]
    module: str
    install: str
    window: int | None  # None for that of the GloVe systems
    epochs: int


_BUILT_HERE = "--no-binary fasttext fasttext"
PEERS = {
    "fastText, defaults": Peer(fasttext, "fasttext", _BUILT_HERE, 5, 5),
    "fastText, tuned": Peer(partial(fasttext, neg=10), "fasttext", _BUILT_HERE, 5, 10),
    "gensim skip-gram, tuned": Peer(
        partial(gensim, sg=1, negative=10, sample=1e-4), "gensim", "gensim", 10, 5
    ),
    "gensim CBOW, tuned": Peer(
        partial(gensim, negative=15, sample=1e-4, alpha=0.05), "gensim", "gensim", 10, 10
    ),
    "gensim skip-gram, defaults": Peer(partial(gensim, sg=1), "gensim", "gensim", 5, 5),
    "glove-python": Peer(glove_python, "glove", "bicleaner-ai-glove", None, 15),
}

if __name__ == "__main__":
    name, corpus, out, *numbers = sys.argv[1:]
    words, vectors = PEERS[name].train(corpus, *map(int, numbers))
    np.savez(out, words="\n".join(words), vectors=vectors)
