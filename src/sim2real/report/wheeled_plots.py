"""A wheeled robot's plots in the report."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.patches import Circle

from sim2real.control.task_env import TaskEnv
from sim2real.core.playing import Player
from sim2real.grounding.grounding import Grounding
from sim2real.report.plots import COLOURS, RED, Plot, encoded, new_figure, new_grid
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.simulators.planar import PlanarRobot

EPISODES_SHOWN = 3


def of_grounding(grounding: Grounding, drive: Drive) -> list[Plot]:
    return [
        Plot("The commands that were recorded", _coverage(grounding.coverage, drive)),
        Plot("Held-out stretches, replayed", _replayed_paths(grounding.validation["paths"])),
    ]


def of_policy(env: TaskEnv, planar: PlanarRobot, player: Player, seed: int) -> Plot:
    """Some episodes, seen from above. `planar` is the simulator within `env`."""
    assert isinstance(env.task, Task)
    task = env.task.settings
    observation = env.reset(seed)
    goals = env.task.goals_shown()
    x, y = task.arena_centre  # from which the simulator measures
    steps = []
    for _ in range(task.steps):
        step = env.step(player.act(observation))
        observation = step.observation
        steps.append((env.state.pose[:, :2], step.cost > 0, step.ended))
    places, costly, ended = (np.stack(part, axis=1) for part in zip(*steps, strict=True))

    figure, panels = new_figure(1, EPISODES_SHOWN, height=3.6)
    for panel, first in zip(panels, range(0, planar.count, task.robots), strict=True):
        for *place, radius in (*planar.obstacles[first] + (x, y, 0), *env.task.hazards[first]):
            panel.add_patch(Circle(place, radius, color="#f3c7c0"))
        for place in goals[first : first + task.robots] if len(goals) == planar.count else goals:
            panel.plot(*place, "*", color="#2e9e4f", markersize=12)
        walls = planar.walls[first].reshape(-1, 2, 2) + np.array([x, y])
        panel.add_collection(LineCollection(list(walls), colors="black"))
        episode = np.s_[first : first + task.robots, : ended[first].argmax() + 1]
        for path in places[episode]:
            panel.plot(*path.T, "-o", linewidth=1, markevery=[0])
        panel.plot(*places[episode][costly[episode]].T, ".", color=RED)
        panel.set_aspect("equal")
    note = (
        "In metres. The large dot is the start, a star is the first goal, and red dots are steps that cost."
    )
    return Plot("Episodes in its planar simulator", encoded(figure), note)


def _coverage(seconds: np.ndarray, drive: Drive) -> str:
    """A panel for each other channel, against the first."""
    speed, *limits = drive.limits
    labels = [f"{name.replace('_', ' ')} ({unit})" for name, unit, _ in drive.channels]
    figure, panels = new_figure(1, len(limits), height=3.6, width=5 * len(limits))
    for axis, (panel, limit) in enumerate(zip(panels, limits, strict=True), 1):
        plane = np.einsum(seconds, range(seconds.ndim), (axis, 0))  # summed over the rest
        extent = -speed, speed, -limit, limit
        image = panel.imshow(
            np.ma.masked_equal(plane, 0), origin="lower", extent=extent, aspect="auto", norm=LogNorm()
        )
        panel.set(xlabel=labels[0], ylabel=labels[axis])
        figure.colorbar(image, label="seconds recorded")
    return encoded(figure)


def _replayed_paths(paths: dict[str, np.ndarray]) -> str:
    figure, panels = new_grid(len(paths["real"]), rows=2, columns=4, height=5)
    for number, panel in enumerate(panels):
        for kind, colour in COLOURS.items():
            x, y = np.vstack([[0, 0], paths[kind][number, :, :2]]).T
            width = 3.5 if kind == "real" else 1.5
            panel.plot(x, y, "-o", color=colour, label=kind, linewidth=width, markevery=[-1], markersize=5)
        panel.set_aspect("equal", adjustable="datalim")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("metres, from each window's start; the dot is 2 s later", fontsize="medium")
    return encoded(figure)
