import numpy as np
import pytest

from sim2real.logs.recording import Recording


@pytest.mark.parametrize(("in_step", "values"), [(True, [1, 2, 3]), (False, [0.7, 1.7, 2.7])])
def test_in_step_no_command_is_blurred_into_the_last(in_step, values):
    commands = np.column_stack([0.1 * np.arange(10), np.arange(10)])
    poses = np.column_stack([0.07 + 0.02 * np.arange(40), np.zeros(40)])
    resampled = Recording.of("log", commands, {"poses": poses}).resampled(0.1, in_step)
    assert resampled.commands.values[:3, 0] == pytest.approx(values)
