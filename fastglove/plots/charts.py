"""The loss curve, a heat map of counts, and the scaling law."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import (
    EngFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    StrMethodFormatter,
)

from fastglove._runtime.errors import SettingError
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.model import Model
from fastglove.plots.canvas import BLUE, GREY, INK, ORANGE, Labels, new_figure
from fastglove.scaling import Scaling

_USUAL_WORDS, _MOST_WORDS, _MOST_WORDS_WITH_NUMBERS = 20, 60, 16


def loss_curve(model: Model) -> Figure:
    figure, (axes,) = new_figure(6.5, 4)
    axes.plot(range(1, len(model.history) + 1), model.history, "o-", color=BLUE, markersize=4)
    axes.set(xlabel="epoch", ylabel="running loss", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.25)
    return figure


def heat_map(counts: Cooccurrences, words: Iterable[str] = ()) -> Figure:
    """The counts among `words`, or among the first words, on a logarithmic colour scale."""
    shown = ([words] if isinstance(words, str) else list(words)) or counts.words[:_USUAL_WORDS]
    if len(shown) > _MOST_WORDS:
        raise SettingError(f"a heat map shows at most {_MOST_WORDS} words, not {len(shown):,}")
    matrix = np.array([[counts[row, column] for column in shown] for row in shown])
    positive = matrix[matrix > 0] if matrix.any() else np.ones(1)
    norm = LogNorm(positive.min() / 2, positive.max())

    side = max(5, 2 + len(shown) * (0.4 if len(shown) <= _MOST_WORDS_WITH_NUMBERS else 0.22))
    figure, (axes,) = new_figure(side + 1, side)
    image = axes.imshow(np.ma.masked_equal(matrix, 0), cmap="Blues", norm=norm)
    labels = Labels(shown)
    texts = list(map(labels.text, shown))
    axes.set_xticks(range(len(shown)), texts, rotation=60, ha="right", **labels.style)
    axes.set_yticks(range(len(shown)), texts, **labels.style)
    for label in axes.get_xticklabels():
        label.set_rotation_mode("anchor")
    if len(shown) <= _MOST_WORDS_WITH_NUMBERS:
        short = EngFormatter(sep="")
        for row, column in np.argwhere(matrix).tolist():
            value = matrix[row, column]
            text = short(float(f"{value:.2g}")) if value >= 1000 else f"{value:.3g}"
            colour = "white" if norm(value) > 0.6 else INK
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    figure.colorbar(image, label="count", shrink=0.7)
    return figure


def scaling_plot(scaling: Scaling) -> Figure:
    figure, (work, seconds) = new_figure(10, 4, panels=2)
    _draw_series(work, scaling, "pair", "window_pairs", "skip-gram's window pairs", ORANGE)
    _draw_series(work, scaling, "nonzero", "nonzero_cells", "GloVe's nonzero cells", BLUE)
    _draw_series(work, scaling, "vocabulary", "words", "words", GREY)
    _draw_series(seconds, scaling, "skipgram_time", "skipgram_seconds", "gensim skip-gram", ORANGE)
    _draw_series(seconds, scaling, "epoch_time", "epoch_seconds", "fastglove GloVe", BLUE)
    work.set_title("Work in an epoch")
    seconds.set_title("Seconds for an epoch")
    work.yaxis.set_major_formatter(EngFormatter(sep=""))
    seconds.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    seconds.yaxis.set_minor_formatter(NullFormatter())
    seconds.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    for axes in (work, seconds):
        axes.set_xlabel("tokens in the corpus")
        axes.set_xticks(
            [prefix.tokens for prefix in scaling.prefixes[:: len(scaling.prefixes) // 9 + 1]]
        )
        axes.xaxis.set_major_formatter(lambda x, _: EngFormatter(sep="")(float(f"{x:.2g}")))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, fontsize=9)
    return figure


def _draw_series(
    axes: Axes, scaling: Scaling, name: str, field: str, title: str, colour: str
) -> None:
    if exponent := scaling.exponents.get(name):
        points = [(prefix.tokens, getattr(prefix, field)) for prefix in scaling.prefixes]
        label = f"{title}: slope {exponent.value:.2f} ± {exponent.error:.2f}"
        axes.loglog(*zip(*points, strict=True), "o-", color=colour, markersize=4, label=label)
