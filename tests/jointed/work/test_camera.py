"""A webcam, on rendered images."""

import threading

import cv2
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.scene import markers
from sim2real.jointed.scene.camera import located
from sim2real.jointed.scene.poses import TARGET
from sim2real.jointed.scene.webcam import Webcam
from sim2real.jointed.settings import CameraSettings
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.markers import markers as write_markers
from sim2real.report import marker_sheet

from rendering import box, card
from table_scene import live
from watched_arm import FilmedArm, calibrated, webcam

CONFIG = sim2real.load_config("so101-push")
RIG = embodiment_of(CONFIG).rig
LENS = webcam()


@pytest.fixture(scope="module")
def camera():
    return calibrated(RIG, LENS, lag=0.17, scale=0.94, images=120)


def test_the_arm_calibrates_the_camera_and_finds_that_the_sheet_was_printed_small(camera):
    assert camera.pose[:3] == pytest.approx(LENS.position, abs=0.008)
    assert camera.focal == pytest.approx(LENS.focal, rel=0.02)
    assert camera.lag == pytest.approx(0.17, abs=0.003)
    assert camera.scale == pytest.approx(0.94, abs=0.01)
    assert camera.error < 0.001


@pytest.mark.parametrize(
    "faults", [{}, {"blur": 1.8}, {"smear": 7}], ids=["sharp", "out of focus", "smeared"]
)
def test_a_cube_is_found_within_3_mm_on_any_of_its_faces(camera, faults):
    for number, face in enumerate(Rotation.create_group("O")[::3]):
        centre = np.array([0.2 + 0.015 * number, 0.1 - 0.025 * number, 0.02])
        turn = Rotation.from_euler("z", number) * face
        image = LENS.photograph(box(centre, turn.as_matrix(), np.full(3, 0.02), 2, 0.94), **faults)
        pose = located(camera, markers.find(image), RIG)[0]
        assert np.linalg.norm(pose[:3] - centre) < 0.003
        assert (Rotation.from_quat(pose[3:]) * turn.inv()).magnitude() < 0.06


def test_one_face_is_enough_and_a_hidden_cube_is_not_made_up(camera):
    centre = np.array([0.26, 0, 0.02])
    cube = box(centre, np.eye(3), np.full(3, 0.02), 2, 0.94)
    wall = box(
        centre + np.array([0.03, 0.03, 0]),
        Rotation.from_euler("z", 0.7).as_matrix(),
        np.array([0.002, 0.06, 0.02]),
    )
    found = markers.find(LENS.photograph(cube + wall + card([0.3, -0.1, 0], [1, 0, 0], [0, 1, 0], 1, 0.94)))
    assert found.keys() == {1, 2}
    poses = located(camera, found, RIG)
    assert poses[0][:3] == pytest.approx(centre, abs=0.003)
    assert poses[TARGET][:3] == pytest.approx([0.3, -0.1, 0], abs=0.003)
    assert located(camera, markers.find(LENS.photograph(box(centre, np.eye(3), np.full(3, 0.02)))), RIG) == {}


def test_a_cube_in_the_air_is_not_put_on_the_table(camera):
    centre = np.array([0.26, 0, 0.09])
    image = LENS.photograph(box(centre, np.eye(3), np.full(3, 0.02), 2, 0.94))
    assert located(camera, markers.find(image), RIG)[0][:3] == pytest.approx(centre, abs=0.008)


def test_too_few_sightings_of_the_hand_are_refused():
    with pytest.raises(sim2real.InputError, match=r"in \d+ images, and needs 50"):
        calibrated(RIG, LENS, lag=0, images=20)


def printed(page):
    """Its markers' corners, in metres from its centre with y downwards."""
    page.set_dpi(150)
    canvas = FigureCanvasAgg(page)
    canvas.draw()
    found = markers.find(np.asarray(canvas.buffer_rgba())[..., 0].copy())
    return {number: corners * page.get_figwidth() * 0.0254 for number, corners in found.items()}


def test_the_sheet_has_its_true_size_and_folds_into_the_box_that_is_tracked():
    thing = sim2real.FreeObject((0, 0, 0), (0.02, 0.03, 0.015))
    first, net = map(printed, marker_sheet.pages([thing]))
    assert np.linalg.norm(first[0][1] - first[0][0]) == pytest.approx(0.03, abs=3e-4)
    (layout,) = markers.on_objects([thing])
    assert net.keys() == layout.keys()
    for one, other in [(2, 3), (3, 4), (4, 5), (5, 6), (3, 7)]:
        # Over a right-angled fold, the way along the box's surface is the sum of the ways along its axes.
        on_paper = np.linalg.norm(net[other].mean(axis=0) - net[one].mean(axis=0))
        assert on_paper == pytest.approx(
            abs(layout[other].mean(axis=0) - layout[one].mean(axis=0)).sum(), abs=3e-4
        )
        nearest = [
            np.linalg.norm(each[one][:, None] - each[other], axis=2).min(axis=1) for each in (net, layout)
        ]
        assert set(nearest[0].argsort()[:2]) == set(nearest[1].argsort()[:2])


def test_markers_writes_a_pdf_and_replaces_only_its_own(tmp_path):
    for _ in range(2):
        write_markers(CONFIG, tmp_path / "sheet.pdf")
    assert [each.name for each in tmp_path.iterdir()] == ["sheet.pdf"]
    (tmp_path / "thesis.pdf").write_bytes(b"%PDF")
    with pytest.raises(sim2real.InputError, match="would be lost"):
        write_markers(CONFIG, tmp_path / "thesis.pdf")


def test_a_device_is_read_through_opencv(tmp_path):
    film = cv2.VideoWriter(
        str(tmp_path / "film.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (1280, 720), False
    )
    film.write(LENS.photograph(box(np.array([0.26, 0, 0.02]), np.eye(3), np.full(3, 0.02), 2)))
    film.release()
    seen = []
    done = threading.Event()
    device = Webcam(
        CameraSettings(device=str(tmp_path / "film.avi")), lambda image: (seen.append(image), done.set())
    )
    assert done.wait(20)
    device.close()
    assert markers.find(seen[0]).keys() == {2, 3, 4}
    with pytest.raises(sim2real.InputError, match="cannot be opened"):
        Webcam(CameraSettings(device=str(tmp_path / "none.avi")), print)


@pytest.mark.long
def test_a_recording_calibrates_the_camera_by_which_a_policy_then_pushes(tmp_path):
    real = {"backend": "driver", "driver": "watched_arm:FilmedArm", "camera": {"device": "driver"}}
    keys = {"real": real, "real.guard.first_contact": False, "train.steps": 160_000, "sim.workers": 0}
    config = sim2real.load_config(CONFIG, keys)
    sim2real.record(config, tmp_path / "log", 40)
    grounded = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert grounded["parameters"]["object_lag"] == pytest.approx(0.1, abs=0.02)
    sim2real.train(config, tmp_path / "policy", tmp_path / "grounding")
    assert sim2real.evaluate(tmp_path / "policy", "real", 1, force=True)["success_rate"] == 1
    assert np.linalg.norm((FilmedArm.last.arm.state.objects[0, 0, :3] - FilmedArm.last.target)[:2]) < 0.02

    bumped = sim2real.load_config(config, {"real.driver_options.moved": 0.04})
    with (
        live(bumped, load_grounding(config, tmp_path / "grounding")) as env,
        pytest.raises(sim2real.SafetyStop, match="has been moved"),
    ):
        env.reset(0)
