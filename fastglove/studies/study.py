"""The fits of a study: each group as it is, and then any resamples, all by one plan."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from fastglove._io.spool import Spool
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove.memory import Share
from fastglove.studies.fitting import Fit, Fitter, Sample
from fastglove.studies.shelf import Shelf
from fastglove.vectors.alignment import fewest_shared
lazy from fastglove.studies.cluster import fit_on_cluster


class Runner(NamedTuple):
    """Where fits run, and who hears of it."""

    resources: Resources
    progress: ProgressCallback | None
    client: Any

    def fit(self, fitter: Fitter, samples: Sequence[Sample], stage: str) -> Iterator[Fit]:
        meter = Meter(self.progress, stage, len(samples), "fits")
        if self.client is None:
            return fitter.fit_all(samples, self.resources, meter)
        return fit_on_cluster(fitter, samples, self.resources, meter, self.client)


def without_small_groups(fitter: Fitter, most: int = 0) -> Fitter:
    """Less those with too few words to be turned onto the largest, or beyond the `most` largest."""
    documents = fitter.documents.only(sorted(fitter.documents.by_size[-most:]))
    least, problems = fitter.counting.min_count, []
    is_shared = documents.counts(largest := documents.by_size[-1]) >= least
    needed = fewest_shared(fitter.plan.settings.dim, int(is_shared.sum()))
    for group in documents.numbers:
        is_word = documents.counts(group) >= least
        words, shared = int(is_word.sum()), int((is_word & is_shared).sum())
        overlap = f", {shared:,} of them shared with {documents.describe(largest)}"
        problem = f"{documents.describe(group)} is too small: its {documents.size(group):,} tokens "
        problem += f"have {words:,} words that reach min_count {least}{overlap * (shared < words)}"
        problems.append(f"{problem}, and one space takes {needed:,}" * (shared < needed))
    return replace(fitter, documents=documents.without(problems))


def fit_study(fitter: Fitter, runner: Runner, n: int) -> tuple[Shelf, dict[str, Any], Resources]:
    """The groups, turned onto the largest, and `n` rounds of resamples; and what memory is left."""
    documents, dim, groups = fitter.documents, fitter.plan.settings.dim, fitter.documents.numbers
    rows = sum(np.count_nonzero(documents.counts(g) >= fitter.counting.min_count) for g in groups)
    size = (n + 1) * (int(rows) * (4 * dim + 12) + 24 * len(groups))
    resources = runner.resources.without(documents.memory)
    if size > (allowance := min(size, resources.share(Share.FITS))):
        resources.require_disk(size - allowance, f"keeping {(n + 1) * len(groups):,} fits")
    spool, shelf = Spool(resources, allowance), Shelf(documents.vocabulary, dim, [()] * len(groups))
    runner = runner._replace(resources=resources.without(allowance))
    # The middle group speaks for them all, since small ones need more epochs than large ones.
    middle, largest = documents.by_size[(len(groups) - 1) // 2], documents.by_size[-1]
    fitter = fitter.settled(Sample([middle]), runner.resources)
    order = sorted(groups, key=lambda group: group != largest)
    fits = runner.fit(fitter, [Sample([group]) for group in order], "fitting")
    for group, fit in zip(order, fits, strict=True):
        turned = fit if group == largest else fit.aligned_to(shelf.fit(largest))
        shelf.fits[group] = [spool.put(part.ravel()) for part in turned]
    if n:  # a resample has the words of its group, so that none comes and goes with min_count
        words = [shelf.fit(group).words.copy() for group in groups]
        samples = [Sample([group], words[group], number) for number in range(n) for group in groups]
        for sample, fit in zip(samples, runner.fit(fitter, samples, "resampling"), strict=True):
            turned = fit.aligned_to(shelf.fit(sample.groups[0]))
            shelf.fits.append([spool.put(part.ravel()) for part in turned])
    details = {"training": asdict(fitter.plan.settings), "counting": asdict(fitter.counting)}
    return shelf, {"groups": documents.names, **details}, runner.resources
