"""Quality on tokens that are not words: ids in baskets, an edge list, and a citation graph."""

import json
import lzma
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from fastglove import Cooccurrences, Trainer, Vectors
from fastglove.algebra import unit_rows

from .corpora import find

_ITEMS, _CATEGORIES, _TASTES = 4000, 40, 8


def planted_items(seed: int, shoppers: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Items' true places, category by category, and the items that each shopper took."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(_CATEGORIES, _TASTES)).repeat(_ITEMS // _CATEGORIES, axis=0)
    places = unit_rows(centres + 0.6 * random.normal(size=centres.shape))
    fame, taken = 0.7 * random.normal(size=_ITEMS), []
    for taste in places[random.integers(_ITEMS, size=shoppers)]:
        chances = np.exp(12 * places @ taste + fame).cumsum()
        taken.append(chances.searchsorted(random.random(size) * chances[-1]))
    return places, np.array(taken)


def recall(vectors: Vectors, names: list[str], places: np.ndarray) -> float:
    """The share of an item's ten true neighbours that are among its ten nearest."""
    known = [n for n, name in enumerate(names) if name in vectors]
    sides = unit_rows(vectors[[names[n] for n in known]]), places[known]
    found, true = (np.argsort(-(side[::8] @ side.T))[:, 1:11] for side in sides)
    return float(np.mean([len(set(a) & set(b)) for a, b in zip(found, true, strict=True)]) / 10)


def ids(data: Path, seed: int, **settings: Any) -> dict[str, float]:
    places, baskets = planted_items(seed, 20_000, 8)
    firsts = np.unique(np.r_[baskets.ravel(), :_ITEMS], return_index=True)[1]
    numberings = {
        "by category": np.arange(_ITEMS),
        "by first use": firsts.argsort().argsort(),
        "at random": np.random.default_rng(seed).permutation(_ITEMS),
    }
    scores = {}
    for way, numbers in numberings.items():
        names = [f"SKU-{10_000 + number}" for number in numbers]
        trainer = Trainer(seed=seed, window="document", **settings)
        model = trainer.fit(np.array(names, object)[baskets].tolist())
        scores[way] = recall(model.vectors, names, places)
    return scores


def edges(data: Path, seed: int, **settings: Any) -> dict[str, float]:
    places, taken = planted_items(seed, 6000, 15)
    names = [f"item{n}" for n in range(_ITEMS)]
    pairs = [(f"user{user}", names[n]) for user, items in enumerate(taken) for n in items]
    return {"recall": recall(Trainer(seed=seed, **settings).fit(pairs).vectors, names, places)}


def cora(data: Path, seed: int, **settings: Any) -> dict[str, float]:
    """The accuracy of a paper's class, with half of the papers labelled."""
    graph = json.loads(lzma.decompress(find(data, "cora.json.xz").read_bytes()))
    labels, (citing, cited) = [first for first, *_ in graph["labels"]], np.array(graph["edges"]).T
    matrix = coo_array((np.ones(len(cited)), (citing, cited)), (len(labels),) * 2)
    counts = Cooccurrences.from_scipy((matrix + matrix.T) > 0, range(len(labels)))
    rows = unit_rows(Trainer(dim=128, seed=seed, **settings).fit(counts).vectors.matrix)
    order = np.random.default_rng(0).permutation(len(labels))
    scores = cross_val_score(
        LogisticRegression(alpha=1 / 3), rows[order], np.array(labels)[order], cv=2
    )
    return {"accuracy": float(scores.mean())}
