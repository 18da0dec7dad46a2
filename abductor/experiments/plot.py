"""The convergence curves of a comparison. The only user of matplotlib, which is optional."""

from pathlib import Path

import numpy as np

from abductor.engine.methods import METHODS
from abductor.experiments.compare import Comparison, Runs
from abductor.formats.text import FilePath
from abductor.model.arrays import Floats
from abductor.model.errors import InputError
from abductor.model.shipped import extra_advice

_HEIGHTS = {"massT": "Mass found (massT, %)", "gap": "Gap to the best (nats)"}
_AXES = {None: "Generation", "evaluations": "Evaluations", "seconds": "Processor seconds"}
_POINTS = 400
_DASHES = ("-", "--", "-.", ":")


def check_plot(path: FilePath) -> None:
    """Refuse a plot that could not be saved, before the runs are paid for."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError:
        raise InputError(f"--plot needs matplotlib: {extra_advice('plot')}") from None
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: give the plot an extension such as .png, .svg or .pdf")
    if not Path(path).parent.is_dir():
        raise InputError(f"{path}: there is no folder {Path(path).parent}")


def plot(comparison: Comparison, path: FilePath) -> None:
    """Draw the mean of the runs, in a band from their 10th to their 90th percentile.

    A method that proves also has a thin line, below a gap of 0, for its bound.
    """
    check_plot(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6.5), layout="constrained")
    panels = figure.subplots(len(_HEIGHTS), len(_AXES), sharex="col", sharey="row")
    for row, (height, height_label) in enumerate(_HEIGHTS.items()):
        for column, (axis, axis_label) in enumerate(_AXES.items()):
            panel = panels[row, column]
            for number, runs in enumerate(comparison.runs.values()):
                along, values = _curves(runs, height, axis)
                style = {"color": f"C{number}", "marker": "o" * (len(set(along)) == 1)}
                panel.plot(along, values.mean(axis=0), _DASHES[number % len(_DASHES)], **style)
                low, high = np.percentile(values, [10, 90], axis=0)
                panel.fill_between(along, low, high, color=f"C{number}", alpha=0.15, lw=0)
                if height == "gap" and METHODS[runs.variant.method].proves:
                    gaps = comparison.reference.log_joints[0] - _curves(runs, "bound", axis)[1]
                    panel.plot(along, gaps.mean(axis=0), color=f"C{number}", lw=0.7)
            panel.set(xlabel=axis_label, ylabel=height_label)
            panel.locator_params(axis="x", nbins=4)
            panel.grid(alpha=0.3)
            panel.label_outer()
    legend = figure.legend(panels[0, 0].lines, comparison.runs, loc="outside lower center", ncols=4)
    title = f"{comparison.reference.network.name}: mean of {comparison.run_count} runs, "
    title += "with the 10th to 90th percentile"
    title += "" if comparison.is_proved else " (the reference is not proved)"
    for text in (*legend.get_texts(), figure.suptitle(title)):
        text.set_parse_math(False)  # Names are the user's, and may hold dollar signs.
    try:
        figure.savefig(Path(path), dpi=120)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be written: {error}") from None


def _curves(runs: Runs, measure: str, axis: str | None) -> tuple[Floats, Floats]:
    """Points along `axis`, or else generations, and each run's `measure` at them."""
    if axis is None:
        return np.arange(float(runs.values.shape[1])), runs[measure]
    points = np.linspace(runs[axis][:, 0].max(), runs[axis].max(), _POINTS)
    return points, runs.at(measure, axis, points)
