"""The finishing steps, in order (see docs/methods.md)."""

from collections.abc import Callable

from fastglove import tuning
from fastglove._runtime.buffers import Floats
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.algebra import normalize
from fastglove.finishing.axes import add_rarity_axis, append_order, weigh_order, whiten
from fastglove.finishing.blending import Contexts, blend
from fastglove.finishing.documents import finish_for_documents
from fastglove.finishing.draft import Draft
from fastglove.finishing.spelling import Speller
from fastglove.settings import TrainSettings
from fastglove.store.passages import Passages


def finish(
    draft: Draft,
    settings: TrainSettings,
    resources: Resources,
    progress: ProgressCallback | None = None,
    sum_contexts: Callable[[Floats], Contexts] | None = None,
    word_order: Floats | None = None,
    passages: Passages | None = None,
) -> None:
    """`resources` are what the draft leaves. Only vectors that were just trained have contexts."""
    dim = draft.matrix.shape[1]
    with Workers(resources.threads) as workers:
        if settings.blend and sum_contexts:
            blend(draft, settings.blend, sum_contexts, workers)
        if passages is not None:
            finish_for_documents(draft, passages, settings, resources, workers, progress)
            return
        if not settings.subwords:
            return
        # The other steps are for a language, and spelling tells how surely this is one.
        width = dim if word_order is None else dim + word_order.shape[1]
        speller = Speller(draft, width, resources, workers)
        if not (trust := speller.trial()):
            return
        whiten(draft, trust * tuning.FIRST_WHITENING, dim, workers)
        normalize(draft.matrix, workers)
        if word_order is not None:
            append_order(draft, word_order, workers)
        speller.fit(progress)
        speller.mix_in(trust, dim)
        weigh_order(draft, dim, trust)
        whiten(draft, trust * tuning.WHITENING, dim, workers)
        add_rarity_axis(draft, trust, workers)
