"""The client's side: words by shard, pairs by shard, then merges by range of stripes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import spans
from fastglove.counts.cluster import tasks
from fastglove.counts.cluster.client import await_workers, run_tasks
from fastglove.counts.cluster.job import Job
from fastglove.counts.reading import ReadText
from fastglove.counts.weighting import Weights, expected_records
from fastglove.counts.word_ids import Thinning
from fastglove.memory import FAN_IN, RECORD_BYTES
from fastglove.settings import CountSettings
from fastglove.store.combining import EXACT, Summing
from fastglove.store.geometry import Geometry
from fastglove.store.records import RecordStore
from fastglove.text.corpus import Corpus, with_source
from fastglove.text.lexicon import Lexicon

_USUAL_BASKET = 20  # for judging the scratch space
_MOST_RANGES = 32  # each is a file that training keeps open
_WHOLE = slice(None)

Trees = list[list[tasks.Part]]  # the parts of each sum


class ClusterMachines:
    def __init__(
        self, client: Any, job: Job, resources: Resources, progress: ProgressCallback | None
    ) -> None:
        self._client, self._job, self._resources, self._progress = client, job, resources, progress
        self._slots, self._sum_numbers = max(2, await_workers(client)), count()
        self._first_tokens: dict[str, int] = {}  # of each shard, by the name of its text

    def read(self, corpus: Corpus) -> ReadText:
        if (shards := corpus.source.split(self._slots, corpus.settings.documents)) is None:
            raise InputError(
                "a cluster counts files that its workers can open, not streams or lists"
            )
        work = [(with_source(corpus, shard), f"text-{n}") for n, shard in enumerate(shards)]
        texts, names = self._run("reading", tasks.read_shard, work), [name for _, name in work]
        *firsts, tokens = accumulate((text.tokens for text in texts), initial=0)
        self._first_tokens = dict(zip(names, firsts, strict=True))
        trees = [[(f"{name}.words", _WHOLE) for name in names]]
        (parts,) = self._reduced("merging words", tasks.merge_words, trees)
        return ReadText(
            runs=[run for name, _ in parts for run in self._job.get(name)],
            tokens=tokens,
            too_long=sum(text.too_long for text in texts),
            skipped=sum(text.skipped for text in texts),
        )

    def tally(self, lexicon: Lexicon) -> NDArray[np.int64]:
        self._job.put("lexicon", lexicon)
        work = [(name,) for name in self._first_tokens]
        self._run("joining phrases", tasks.tally_shard, work)
        counts: NDArray[np.int64] = sum(self._job.get(f"{name}.counts") for (name,) in work)  # type: ignore[assignment]
        return counts

    def count_pairs(
        self,
        lexicon: Lexicon,
        counts: NDArray[np.int64],
        settings: CountSettings,
        thinning: Thinning,
        is_last: bool = True,
    ) -> RecordStore:
        window = _USUAL_BASKET if settings.window == "document" else int(settings.window)
        weights, shards = Weights.of(settings.weighting, window), len(self._first_tokens)
        weights.check_range(counts)
        records = expected_records(counts, window, settings.symmetric, 1 / shards) * shards
        self._resources.require_disk(records * RECORD_BYTES, "counting")
        self._job.put("vocabulary", (lexicon, settings, thinning))
        work = [(name, first, f"pairs-of-{name}") for name, first in self._first_tokens.items()]
        self._run("counting", tasks.count_shard, work)
        for name in self._first_tokens if is_last else ():
            self._job.remove(name)
        geometry = Geometry.for_words(len(counts))
        ranges = spans(geometry.blocks, -(-geometry.blocks // min(self._slots, _MOST_RANGES)))
        merge = partial(tasks.merge_stripes, geometry)
        trees = [[(name, at) for *_, name in work] for at in ranges]
        trees = self._reduced("merging", partial(merge, EXACT), trees)
        trees = self._merged("merging", partial(merge, Summing(unit=1 / weights.scale)), trees)
        # Their open files outlive the job's folder.
        stripes = [stripe for ((name, _),) in trees for stripe in self._job.get(name)]
        return RecordStore(geometry, settings.symmetric, stripes)

    def _run(
        self, stage: str, task: Callable[..., Any], work: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        calls = [partial(task, self._job, *arguments) for arguments in work]
        return run_tasks(self._client, calls, Meter(self._progress, stage, len(calls), "tasks"))

    def _reduced(self, stage: str, task: Callable[..., Any], trees: Trees) -> Trees:
        """Merged until one task could add up what is left of a tree."""
        while len(trees[0]) > FAN_IN:
            trees = self._merged(stage, task, trees)
        return trees

    def _merged(self, stage: str, task: Callable[..., Any], trees: Trees) -> Trees:
        """One level of each tree: FAN_IN parts become one, and are removed."""
        work = [
            [(tree[at], f"sum-{next(self._sum_numbers)}") for at in spans(len(tree), FAN_IN)]
            for tree in trees
        ]
        self._run(stage, task, list(chain(*work)))
        for name in {name for tree in trees for name, _ in tree}:
            self._job.remove(name)
        return [[(output, _WHOLE) for _, output in level] for level in work]
