import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sim2real.runs.metrics import MetricsWriter


def row(steps, value):
    return {"steps": steps, "phase": "planar", "return": value, "cost": None}


def test_what_was_logged_after_the_backup_is_dropped(tmp_path):
    killed = MetricsWriter(tmp_path, [])
    for steps in (10, 20, 30):
        killed.add(row(steps, 1.0))
    MetricsWriter(tmp_path, [row(10, 1.0)]).add(row(20, 2.5))

    table = (tmp_path / "progress.csv").read_text()
    assert table == "steps,phase,return,cost\n10,planar,1.0,\n20,planar,2.5,\n"
    board = EventAccumulator(str(tmp_path)).Reload()
    assert [(event.step, event.value) for event in board.Scalars("return")] == [(10, 1), (20, 2.5)]
    assert board.Tags()["scalars"] == ["return"]  # and no zero for the cost, which was not measured


@pytest.mark.parametrize("name", ["progress.csv", "events.*"])
def test_a_full_disk_is_reported_with_the_file(tmp_path, name):
    metrics = MetricsWriter(tmp_path, [row(5, 1.0)])
    (path,) = tmp_path.glob(name)
    path.unlink()
    path.symlink_to("/dev/full")
    with pytest.raises(OSError, match=f"No space left on device: '{path}'"):
        metrics.add(row(10, 1.0))
