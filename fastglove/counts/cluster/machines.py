"""The client's side: words by shard, pairs by shard, then merges by range of stripes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import spans
from fastglove.counts.cluster import tasks
from fastglove.counts.cluster.client import await_workers, run_tasks
from fastglove.counts.reading import ReadText
from fastglove.counts.weighting import Weights, expected_records
from fastglove.counts.word_ids import Thinning
from fastglove.settings import CountSettings
from fastglove.store.combining import EXACT, FAN_IN, Sums
from fastglove.store.geometry import Geometry
from fastglove.store.records import RECORD_BYTES, Stripes
from fastglove.text.corpus import Corpus
from fastglove.text.lexicon import Lexicon

_USUAL_BASKET = 20  # for judging the scratch space
_MOST_RANGES = 32  # each is a file that training keeps open


class ClusterMachines:
    def __init__(
        self, client: Any, folder: Path, resources: Resources, progress: ProgressCallback | None
    ) -> None:
        self._client, self._resources, self._progress = client, resources, progress
        self._job = tasks.Job(
            folder, resources.memory + resources.held if resources.is_chosen else None
        )
        self._slots = max(2, await_workers(client))
        self._rounds = 0
        self._first_tokens: dict[str, int] = {}  # of each shard, by the name of its text

    def read(self, corpus: Corpus) -> ReadText:
        if (shards := corpus.source.split(self._slots, corpus.settings.documents)) is None:
            raise InputError(
                "a cluster counts files that its workers can open, not streams or lists"
            )
        work = [(corpus.part(shard), f"text-{n}") for n, shard in enumerate(shards)]
        texts, names = self._run("reading", tasks.read_shard, work), [name for _, name in work]
        *firsts, tokens = accumulate((text.tokens for text in texts), initial=0)
        self._first_tokens = dict(zip(names, firsts, strict=True))
        names = [f"{name}.words" for name in names]
        while len(names) > FAN_IN:
            groups = [(names[at], f"{names[at.start]}+") for at in spans(len(names), FAN_IN)]
            self._run("merging words", tasks.merge_words, groups)
            names = [output for _, output in groups]
        runs = [run for name in names for run in self._job.get(name)]
        return ReadText(
            runs=runs,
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
    ) -> Stripes:
        self._rounds += 1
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
        parts = self._merged(
            [name for *_, name in work], ranges, geometry, Sums(unit=1 / weights.scale)
        )
        return [stripe for name in parts for stripe in self._job.get(name)]  # open files live on

    def _run(
        self, stage: str, task: Callable[..., Any], work: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        calls = [partial(task, self._job, *arguments) for arguments in work]
        return run_tasks(self._client, calls, Meter(self._progress, stage, len(calls), "tasks"))

    def _merged(
        self, names: list[str], ranges: list[slice], geometry: Geometry, sums: Sums
    ) -> list[str]:
        """The name of each range of stripes, merged FAN_IN runs at a time."""
        inputs, level = [names] * len(ranges), 0
        while level == 0 or len(inputs[0]) > 1:
            groups, level = spans(len(inputs[0]), FAN_IN), level + 1
            outputs = [
                [f"sum-{self._rounds}-{level}-{at.start}-{g.start}" for g in groups]
                for at in ranges
            ]
            work = [
                (
                    runs[group],
                    at if level == 1 else slice(None),
                    geometry,
                    sums if len(groups) == 1 else EXACT,
                    output,
                )
                for runs, at, row in zip(inputs, ranges, outputs, strict=True)
                for group, output in zip(groups, row, strict=True)
            ]
            self._run("merging", tasks.merge_stripes, work)
            for name in {name for runs in inputs for name in runs}:
                self._job.remove(name)
            inputs = outputs
        return [runs[0] for runs in inputs]
