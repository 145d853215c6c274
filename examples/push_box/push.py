"""A task of one's own: push a box away from the arm."""

import numpy as np

import sim2real


class Push(sim2real.JointTask):
    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.features |= {"box": 3}

    @staticmethod
    def objects(settings: object) -> tuple[sim2real.FreeObject, ...]:
        return (sim2real.FreeObject(position=(0.3, 0, 0.02), size=(0.02, 0.04, 0.02), mass=0.05),)

    def observe(self, state: sim2real.JointState) -> list[np.ndarray]:
        return [self.joints(state), 5 * self._to_box(state)]

    def score(self, before: sim2real.JointState, after: sim2real.JointState) -> sim2real.Outcome:
        nearer = np.linalg.norm(self._to_box(before), axis=1) - np.linalg.norm(self._to_box(after), axis=1)
        pushed = after.objects[:, 0, 0] - before.objects[:, 0, 0]
        scrapes = np.float32(self.link("tool", after)[:, 2, 3] < 0.01)
        return sim2real.Outcome(5 * nearer + 20 * pushed, scrapes, scrapes, np.zeros(self.count, bool))

    def _to_box(self, state: sim2real.JointState) -> np.ndarray:
        return state.objects[:, 0, :3] - self.link("tool", state)[:, :3, 3]
