"""Pictures, as matplotlib figures. They need the `plot` extra, and no display."""

from fastglove._runtime.errors import import_extra

import_extra("matplotlib", "plot")

from fastglove.plots.bands import similarity_bands  # noqa: E402
from fastglove.plots.canvas import check_picture_path, save_figure  # noqa: E402
from fastglove.plots.charts import heat_map, loss_curve, scaling_plot  # noqa: E402
from fastglove.plots.maps import word_map  # noqa: E402

__all__ = [
    "check_picture_path",
    "heat_map",
    "loss_curve",
    "save_figure",
    "scaling_plot",
    "similarity_bands",
    "word_map",
]
