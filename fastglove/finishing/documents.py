"""The finishing steps for vectors whose mean is to be a document's (see docs/documents.md)."""

import numpy as np

from fastglove import tuning
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.algebra import evening_axes, lengths, normalize, second_moments, weighted_mean
from fastglove.finishing.draft import Draft
from fastglove.finishing.matching import match_parts
from fastglove.finishing.spelling import Speller
from fastglove.finishing.topics import weigh_by_topic
from fastglove.settings import TrainSettings
from fastglove.store.passages import Passages


def finish_for_documents(
    draft: Draft,
    passages: Passages,
    settings: TrainSettings,
    resources: Resources,
    workers: Workers,
    progress: ProgressCallback | None = None,
) -> None:
    weigh(draft, passages, workers)
    match_parts(draft, passages, settings.matching, settings.seed, workers, progress)
    weigh_by_topic(draft.matrix, passages, workers, progress)
    if settings.subwords:
        _share_spelling(draft, resources, workers, progress)


def weigh(draft: Draft, passages: Passages, workers: Workers) -> None:
    """Spread the directions out, and make lengths follow IDF. A word that never occurs has none."""
    normalize(draft.matrix, workers)
    draft.matrix -= weighted_mean(draft.matrix, draft.counts, workers)
    moments = second_moments(draft.matrix, draft.matrix, passages.spread > 0, workers)
    draft.transform(evening_axes(moments, tuning.MATCHING_WHITENING), workers)
    normalize(draft.matrix, workers)
    weights = np.log((passages.count + 1) / (passages.spread + 0.5)) * (passages.spread > 0)
    draft.matrix *= (weights / weights[weights > 0].mean()).astype(np.float32)[:, None]


def _share_spelling(
    draft: Draft, resources: Resources, workers: Workers, progress: ProgressCallback | None
) -> None:
    """This does a stemmer's job. It turns words towards their kin, and leaves their weights."""
    speller = Speller(draft, draft.matrix.shape[1], resources, workers)
    if not (trust := speller.trial()):
        return
    weights = lengths(draft.matrix)
    normalize(draft.matrix, workers)
    speller.fit(progress)
    speller.mix_in(trust, draft.matrix.shape[1])
    normalize(draft.matrix, workers)
    draft.matrix *= weights[:, None]
    assert draft.spelling is not None
    draft.spelling[1][:] *= tuning.UNSEEN_WEIGHT
