"""The actuator model, apart from any simulator."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sim2real.jointed.actuator_model import LEARNED, CommandPath, Servos

SIZES = {"delay": 0.03, "lag": 0.01, "max_rate": 20, "backlash": 0.02, "gain": 1, "offset": 0.01}
SIZES |= {"dead_band": 0.01, "stiffness": 20, "damping": 1, "max_effort": 5, "no_load_speed": 10, "sag": 0.02}
SIZES |= dict.fromkeys(("viscous", "friction", "load_friction", "stiction", "middle", *LEARNED), 0.1)
SIZES |= dict.fromkeys(("span", "pace", "load"), 1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_torch_gives_what_numpy_does(device):
    random = np.random.default_rng(0)
    values = {name: size * random.uniform(0.5, 1.5, (3, 2)) for name, size in SIZES.items()}
    controls = ("position", "velocity")

    def place(array):
        return torch.tensor(array, dtype=torch.long if array.dtype.kind == "i" else torch.float32).to(device)

    paths = CommandPath(values, 0.005, 1), CommandPath(values, 0.005, 1, place)
    ours = Servos(values, controls)
    theirs = Servos(values, controls, torch, place)
    for command, position, speed in random.normal(0, 0.3, (30, 3, 3, 2)):
        paths[0].send(command)
        paths[1].send(place(command))
        wanted = ours.law(ours.table, paths[0].target(0), position, speed)
        found = theirs.law(theirs.table, paths[1].target(0), place(position), place(speed))
        assert_allclose(torch.stack(found).cpu(), wanted, atol=1e-4)


def test_it_needs_nothing_else_of_ours():
    code = "import sys, sim2real.jointed.actuator_model; print(*sorted(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = [name.removeprefix("sim2real.") for name in modules if "sim2real." in name]
    assert ours == ["jointed", "jointed.actuator_model"]
