"""A jointed robot's plots for the report."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim2real.jointed.grounding.windows import DURATION, SAMPLES
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.report.plots import COLOURS, Plot, encoded, is_drawable, new_grid

_COLUMNS = 2


def of_replay(paths: dict[str, np.ndarray], rig: JointRig) -> Plot:
    """Plot each joint's replays against the log. `paths` are (window, sample, joint), by their source."""
    apart = {
        name: np.pad(each, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan) for name, each in paths.items()
    }
    curves = {name: each.reshape(-1, len(rig.channels)) for name, each in apart.items()}
    note = (
        "Each piece is a second of the log that the fit did not see, played from its start with no feedback."
    )
    return Plot("Each joint against the log", _by_joint(curves, DURATION / SAMPLES, rig), note)


def of_residuals(paths: dict[str, np.ndarray], rig: JointRig) -> Plot:
    """What the grounded simulator misses, against each joint's speed."""
    real = paths["real"]
    speeds = np.gradient(real, DURATION / SAMPLES, axis=1)
    figure, panels = _panels(rig)
    for joint, (panel, slides) in enumerate(zip(panels, rig.tree.column("slides"), strict=True)):
        errors = 1000 * (paths["grounded"] - real)[..., joint]
        panel.axhline(0, color=COLOURS["real"], linewidth=0.6)
        panel.plot(speeds[..., joint].ravel(), errors.ravel(), ".", markersize=3, color=COLOURS["grounded"])
        panel.set_ylabel("mm" if slides else "mrad")
    figure.supxlabel("the joint's speed", fontsize="medium")
    note = (
        "The simulator's position less the log's, in those pieces. A slope is an error of delay or damping, "
        "a step at zero one of friction or play, and an offset one of weight."
    )
    return Plot("What the fit misses", encoded(figure), note)


def of_policy(states: list[JointState], rig: JointRig) -> Plot:
    curves = {"grounded": np.vstack([state.positions for state in states])}
    return Plot("An episode in the simulator", _by_joint(curves, rig.period, rig, legend=False))


def _by_joint(curves: dict[str, np.ndarray], period: float, rig: JointRig, legend: bool = True) -> str:
    figure, panels = _panels(rig)
    for joint, (panel, slides) in enumerate(zip(panels, rig.tree.column("slides"), strict=True)):
        for whose, positions in curves.items():
            panel.plot(
                period * np.arange(len(positions)), positions[:, joint], color=COLOURS[whose], label=whose
            )
        panel.set_ylabel("m" if slides else "rad")
    figure.supxlabel("seconds", fontsize="medium")
    if legend:
        panels[0].legend(fontsize="small")
    return encoded(figure)


def _panels(rig: JointRig) -> tuple[Figure, list[Axes]]:
    """A figure with a titled panel for each joint."""
    rows = math.ceil(len(rig.channels) / _COLUMNS)
    figure, panels = new_grid(len(rig.channels), rows, _COLUMNS, height=0.6 + 1.7 * rows)
    for number, (panel, name) in enumerate(zip(panels, rig.tree.names, strict=False), 1):
        panel.set_title(name if is_drawable(name) else f"joint {number}", fontsize="small", parse_math=False)
    return figure, panels
