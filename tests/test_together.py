"""Every pair of features: it recovers planted topics, or is refused before any work."""

import csv
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastglove
from fastglove import Corpus, Groups, InputError, SettingError, Trainer, Vectors

from .helpers import lettered, planted, topic_purity, write_corpus

RECIPES = {
    "glove": {},
    "stanford": {"optimizer": "stanford"},
    "skipgram": {"objective": "skipgram"},
    "best": {"recipe": "best"},
    "documents": {"recipe": "documents", "matching": 0.1},
}
SOURCES = ("table", "baskets", "merged")
OTHERS = ("phrases", "init", "checkpoint", "groups", "cluster", "subset", "int8")
PAIRS = [
    *product(RECIPES, SOURCES + OTHERS),
    *product(SOURCES, OTHERS),
    *combinations(OTHERS, 2),
]
REFUSED = {
    ("documents", "merged"): (SettingError, "counts and checkpoints hold none"),
    ("documents", "groups"): (SettingError, "by their counts alone"),
    ("documents", "cluster"): (SettingError, "a cluster keeps only counts"),
    ("merged", "groups"): (InputError, "or a Corpus, not <Cooccurrences"),
    ("init", "groups"): (TypeError, "init"),
    ("checkpoint", "groups"): (TypeError, "checkpoint"),
}
WORDS, NEW_WORD, PHRASE = 120, "tAwnew", ["tBwnew", "york"]


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """Two paths without their endings, in each format. Only the second has the new word."""
    folder, lines = tmp_path_factory.mktemp("halves"), lettered(planted(WORDS, 4, 48_000, 12, 0.8))
    for number, line in enumerate(lines):
        topics = [word[:2] for word in line]
        if number % 4 < 2 and topics.count("tB") > 6:
            line[6:6] = PHRASE
        if number % 4 == 1 and topics.count("tA") > 6:
            line.insert(6, NEW_WORD)
    for half in (0, 1):
        own = lines[half::2]
        write_corpus(folder / f"{half}.txt", own)
        tables = {
            "table": [(n, " ".join(line)) for n, line in enumerate(own)],
            "baskets": [(f"{half}-{n}", word) for n, line in enumerate(own) for word in line],
        }
        for name, rows in tables.items():
            with (folder / f"{half}.{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("id", "text"), *rows])
    return [folder / "0", folder / "1"]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    options |= {"n_workers": 1, "threads_per_worker": 2, "processes": False}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def source(pair, halves):
    options = {"phrases": True} if "phrases" in pair else {}
    if "table" in pair:
        return Corpus.from_table([f"{h}.table.csv" for h in halves], text="text", **options)
    if "baskets" in pair:
        paths = [f"{h}.baskets.csv" for h in halves]
        return Corpus.from_events(paths, group="id", item="text", **options)
    if "merged" in pair:  # pieces must join the same phrases
        options = {"phrases": [PHRASE]} if options else {}
        return fastglove.merge(fastglove.count(Corpus(f"{h}.txt", **options)) for h in halves)
    return Corpus([f"{h}.txt" for h in halves], **options)


def fitted(pair, halves, progress=None, client=None):
    """The vectors as they come back from their saved folder."""
    trainer = Trainer(dim=16, seed=1, workdir=".", **RECIPES.get(pair[0], RECIPES["best"]))
    options = {"progress": progress, "client": client}
    if "init" in pair:
        trainer.fit(source(pair, halves[:1]), output="earlier")
        options["init"] = "earlier"
    if "checkpoint" in pair:
        options["checkpoint"] = "run"
    if "groups" in pair:
        parts = {half.name: source(pair, [half]) for half in halves}
        trainer.fit_groups(parts, **options).save("groups")
        return Groups.load("groups")["1"]
    if "checkpoint" in pair and progress:
        trainer.fit(source(pair, halves), on_epoch=lambda epoch: epoch.stop(), **options)
    trainer.fit(source(pair, halves), output="model", **options)
    return fastglove.load("model").vectors


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_a_pair_works_or_is_refused_before_any_work(pair, halves, request, monkeypatch):
    reports, client = [], request.getfixturevalue("client") if "cluster" in pair else None
    if pair in REFUSED:
        with pytest.raises(REFUSED[pair][0], match=REFUSED[pair][1]):
            fitted(pair, halves, reports.append, client)
        assert reports == []
        return
    vectors = fitted(pair, halves, reports.append, client)
    if "cluster" in pair and "merged" not in pair and "groups" not in pair:
        assert "tasks" in {report.unit for report in reports}
    if "cluster" in pair or "checkpoint" in pair:  # neither changes a bit
        Path("plainly").mkdir()
        monkeypatch.chdir("plainly")
        assert np.array_equal(fitted(pair, halves).matrix, vectors.matrix)
    if "init" in pair:
        earlier = Vectors.load("earlier")
        assert NEW_WORD not in earlier
        assert vectors.words[: len(earlier)] == earlier.words
        assert np.mean([vectors.similarity(word, earlier[word]) for word in earlier]) > 0.8
    if "subset" in pair:
        vectors = vectors.subset([word for word in vectors if not word.startswith("tD")])
    if "int8" in pair or "subset" in pair:
        vectors.save("served", dtype="int8" if "int8" in pair else "float32")
        vectors = Vectors.load("served")
    assert topic_purity(vectors) > 0.95
    assert topic_purity(vectors, [NEW_WORD]) == 1
    assert ("_".join(PHRASE) in vectors) == ("phrases" in pair)
    if "phrases" in pair:
        assert topic_purity(vectors, [" ".join(PHRASE)]) == 1
