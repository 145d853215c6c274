"""The guard's checks on sensors leave physical robots alone, and find faults that are put into their logs."""

import numpy as np
import pytest

from physical_logs import (
    BASES,
    JOINTED,
    jointed_config,
    stops_of_a_base,
    stops_of_an_imu,
    stops_of_joints,
    with_gyro_mended,
)
from support import LOGS, needs_logs

pytestmark = needs_logs


@pytest.mark.parametrize("log", BASES)
def test_scans(log):
    preset = log.partition("/")[0]
    assert stops_of_a_base(LOGS / log, preset) == set()
    (frozen,) = stops_of_a_base(LOGS / log, preset, lambda scans: scans[:50] + scans[50:51] * len(scans))
    assert "frozen" in frozen
    (mirrored,) = stops_of_a_base(LOGS / log, preset, upside_down=True)
    assert "upside_down" in mirrored


@pytest.mark.long
@pytest.mark.parametrize("robot", JOINTED)
def test_joints(robot):
    counts = stops_of_joints(jointed_config(LOGS / robot), LOGS / robot / "fit")
    assert counts.pop("readings") > 500
    assert not any(counts.values())


@pytest.mark.parametrize("run", ["015", "018", "021"])
def test_an_imu(run):
    table = LOGS / "berkeley-lite/runs" / run / "imu.csv"
    assert stops_of_an_imu(table, with_gyro_mended) == set()
    assert "converted from degrees twice" in stops_of_an_imu(table).pop()
    assert stops_of_an_imu(table, lambda row: with_gyro_mended(with_gyro_mended(row)))
    assert stops_of_an_imu(table, lambda row: np.append([1, 0, 0, 0], with_gyro_mended(row)[4:]))
    assert stops_of_an_imu(table, lambda row: np.append(np.roll(row[:4], 1), with_gyro_mended(row)[4:]))
