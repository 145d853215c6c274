"""The README's animation: two `navigate` policies on the stand-in, in one generated world.

python scripts/animation.py UNGROUNDED GROUNDED docs/pictures/navigate.gif
"""

import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim2real.core.playing import play
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.policies import load_trained
from sim2real.report.plots import COLOURS
from sim2real.report.trip_plots import draw_world
from sim2real.wheeled.points import to_world

_WORLD = {"task.worlds": ["clutter"], "task.difficulty": [0.7, 0.7], "task.people": 0}
_STEPS, _STRIDE = 200, 2


def replay(panel: Axes, training: str, name: str) -> Callable[[int], None]:
    """Plays the trip, and gives a function that draws it at a step."""
    (config, policy), poses = load_trained(Path(training), _WORLD | {"task.steps": _STEPS}), []

    def act(observation: np.ndarray) -> np.ndarray:
        poses.append(env.state.pose[0].tolist())
        return policy.act(observation)

    with closing(embodiment_of(config).loop(Plan())) as env:
        play(env, policy.player._replace(act=act), 1, 0)
    trip, outline = env.task.guide.trips[0], np.array(config.spec.footprint) @ (1, 1j)
    draw_world(panel, trip)
    (trail,), (body,) = panel.plot([], color=COLOURS[name]), panel.fill([0], [0], color=COLOURS[name])
    side = config.task.arena / 2 + 0.3
    panel.set(xlim=(-side, side), ylim=(-side, side), xticks=[], yticks=[])

    def draw(step: int) -> None:
        is_over, step = step >= len(poses), min(step, len(poses) - 1)
        trail.set_data(*np.transpose(poses[: step + 1])[:2])
        body.set_xy(to_world(outline, poses[step]).view(float).reshape(-1, 2))
        ending = f"{trip['outcome']}, {trip['seconds']:.1f}" if is_over else f"{step / config.task.rate:.1f}"
        panel.set_title(f"{name}: {ending} s", color=COLOURS[name], loc="left")

    return draw


def main(ungrounded: str, grounded: str, out: str) -> None:
    figure = Figure((7.2, 3.9), dpi=90)
    left, right = figure.subplots(
        1, 2, gridspec_kw={"left": 0.01, "right": 0.99, "bottom": 0, "wspace": 0.03}
    )
    draws = replay(left, ungrounded, "ungrounded"), replay(right, grounded, "grounded")
    frames = range(0, _STEPS + 10 * _STRIDE, _STRIDE)
    FuncAnimation(figure, lambda step: [draw(step) for draw in draws], frames).save(out, "pillow", fps=10)


if __name__ == "__main__":
    main(*sys.argv[1:])
