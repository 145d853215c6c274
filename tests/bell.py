"""A task that is done when a sensor of its own says so, for tests of a deployment's result."""

import sim2real

from support import ROOT, tiny


class Ring(sim2real.GoalTask):
    def simulate_streams(self, state):
        return {"bell": state.pose[:, 0] > 0}

    def succeeded(self, before, after):
        return self.streams["bell"][:, 0] > 0

    def terminated(self, before, after):
        return self.succeeded(before, after)


def trained_to_ring(folder):
    own = {"task__name": "bell:Ring", "task__folder": ROOT / "tests", "train__cost_limit": None}
    sim2real.train(tiny(real__streams={"bell": {"timeout": 2}}, **own), folder)
    return folder
