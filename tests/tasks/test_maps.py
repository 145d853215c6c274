import numpy as np
import pytest
from PIL import Image

from sim2real.core import migrations
from sim2real.core.errors import InputError
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.tasks.worlds.grids import read_grid
from sim2real.tasks.worlds.maps import read_map


def write_map(folder, cells, **about):
    Image.fromarray(np.uint8(cells)).save(folder / "map.png")
    about = {"image": "map.png", "resolution": 0.1, "origin": [-20, -20, 0], "free_thresh": 0.25} | about
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in about.items()))
    return folder / "map.yaml"


def reach(path, **settings):
    """How near to the map's middle any start is, and how far, in whole metres along either axis."""
    _, starts = read_map(TaskSettings(name="drive", map=path, **settings))
    distances = abs(starts[:, :2]).max(axis=1)
    return int(distances.min()), int(distances.max())


@pytest.fixture
def track(tmp_path):
    """White, as the public race tracks are, with walls drawn at 8 m and 10 m from the middle."""
    distance = abs(np.mgrid[-200:200, -200:200]).max(axis=0)
    return write_map(tmp_path, np.where(np.isin(distance, (80, 100)), 0, 255))


def test_the_track_is_driven_and_not_the_larger_areas_beside_it(track):
    assert reach(track) == (8, 9)


def test_a_side_room_round_a_table_is_no_track(tmp_path):
    cells = np.zeros((400, 400))
    cells[120:280, 120:280] = cells[20:80, 20:80] = 255
    cells[35:65, 35:65] = 0
    assert reach(write_map(tmp_path, cells))[1] < 8


def test_the_start_chooses_the_area(track):
    assert reach(track, start=(0, 0, 0))[1] < 8
    assert reach(track, start=(15, 0))[0] > 10
    for start in ((8.05, 0), (99, 0)):
        with pytest.raises(InputError, match="not in the free space"):
            reach(track, start=start)


def test_a_training_from_before_the_key_keeps_its_area(track, caplog):
    stored = TaskSettings(name="drive", map=track).model_dump(exclude={"map_area", "sensors"})
    _, starts = read_map(TaskSettings(**migrations.config({"version": 1, "task": stored})["task"]))
    assert abs(starts[:, :2]).max(axis=1).min() > 10
    assert "several free areas" in caplog.text


@pytest.mark.parametrize(
    ("cells", "about", "free"),
    [
        ([[254, 205, 0]], {}, [True, False, False]),
        ([[254, 205, 0]], {"mode": "scale"}, [True, False, False]),
        ([[254, 205, 0]], {"negate": 1}, [False, False, True]),
        ([[0, 100, 255]], {"mode": "raw"}, [True, False, False]),
        ([[(255, 255, 0), (255, 150, 255)]], {}, [False, True]),  # by the mean, and not by brightness
        ([[(255, 255, 255, 0), (255, 255, 255, 255)]], {"mode": "scale"}, [False, True]),
    ],
)
def test_unknown_is_not_free(tmp_path, cells, about, free):
    assert read_grid(write_map(tmp_path, cells, **about)).free.tolist() == [free]
