import csv
import io
from contextlib import closing

import numpy as np
import pytest
import racing_car

import sim2real
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.playing import Player, joined, tally
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline import stored_forecast
from sim2real.pipeline.measures import measured
from sim2real.pipeline.policies import open_trained
from sim2real.pipeline.running import run
from sim2real.tasks.race.centre_lines import CentreLines
from sim2real.tasks.race.circuits import circuits_of
from sim2real.tasks.race.laps import LapTimer
from sim2real.wheeled.rig import RobotState

from ros2_graph import Domain
from support import TINY, assert_resumes_exactly

MIDDLE = (racing_car.INNER + racing_car.OUTER) / 2


def keep_to_the_middle(observation):
    """At 3 m/s, by the ranges at 45° on each side."""
    return np.column_stack([0 * observation[:, 0] - 0.25, 0.4 * (observation[:, 29] - observation[:, 11])])


STEADY = Player(keep_to_the_middle, lambda rows: None)


def test_a_maps_centre_line_lies_between_its_walls(tmp_path):
    (circuit,) = circuits_of(
        racing_car.config(task__map=racing_car.ring_map(tmp_path)).task, for_training=False
    )
    assert abs(circuit.line) == pytest.approx(MIDDLE, abs=0.03)


def test_a_map_with_no_infield_has_no_laps(tmp_path):
    with pytest.raises(InputError, match="not a loop"):
        embodiment_of(racing_car.config(task__map=racing_car.ring_map(tmp_path, inner=0))).spaces()


def test_only_a_car_races():
    with pytest.raises(InputError, match="for a car"):
        embodiment_of(sim2real.load_config("jackal", {"task.name": "race"})).spaces()


def test_no_car_races_without_a_lidar():
    with pytest.raises(InputError, match="`race` needs a lidar"):
        embodiment_of(racing_car.config(real__topics__scan=None)).loop(Plan())


def test_after_a_crash_a_car_waits_for_someone(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with closing(embodiment_of(racing_car.config()).loop(Plan(fair_starts=True))) as env:
        observation = env.reset(0)
        for _ in range(25):
            observation = env.step(STEADY.act(observation)).observation
        car = racing_car.Car.last
        car.place *= (racing_car.OUTER - 0.15) / abs(car.place)
        assert env.step(STEADY.act(observation)).terminated
        with pytest.raises(SafetyStop, match="nobody is at the keyboard"):
            env.restart(np.array([True]))
    assert car.command[0] == 0


def test_generated_circuits_keep_their_width_and_a_learner_never_sees_those_that_score_it():
    task = racing_car.config().task
    scored = circuits_of(task, for_training=False)
    assert not {each.line[0] for each in scored} & {
        each.line[0] for each in circuits_of(task, for_training=True)
    }
    for circuit in scored:
        corners = circuit.walls[:, :2] @ (1, 1j)
        assert 0.85 < abs(corners[:, None] - circuit.line).min() < 1.3


@pytest.mark.parametrize("arrays", [Arrays(), DeviceArrays("cpu")])
def test_progress_is_along_the_centre_line_so_the_inside_pays(arrays, tmp_path):
    circuits = circuits_of(
        racing_car.config(task__map=racing_car.ring_map(tmp_path)).task, for_training=False
    )
    lines = CentreLines(circuits, len(circuits[0].walls), 8, arrays)
    x, y, yaw = np.asarray(lines.place(arrays.flags(8, True)).pose).T
    way = np.sign(np.sin(yaw - np.arctan2(y, x)))
    progress = 0
    for step in range(1, 201):
        places = 6.5 * np.exp(1j * (np.arctan2(y, x) + way * step * 0.04))
        progress += np.asarray(lines.follow(arrays.asarray(np.column_stack([places.real, places.imag, yaw]))))
    assert set(way) == {1, -1}
    assert progress == pytest.approx(8 * MIDDLE, rel=0.005)


def test_laps_are_timed_between_steps():
    timer = LapTimer(0.1)
    timer.begin([5, 0, np.pi / 2])
    for angle in 0.1 * np.arange(1, 140):
        timer.note([5 * np.cos(angle), 5 * np.sin(angle), angle + np.pi / 2], 5.0, [1, 1], False)
    measures, laps = timer.episode_metrics()
    assert measures == {"laps": [6.28, 6.28]}
    assert [lap["outcome"] for lap in laps] == ["finished", "finished", "unfinished"]


@pytest.mark.parametrize(
    ("speed", "gap", "crashes"), [(5.0, 0.1, False), (3.0, 0.1, False), (0.0, 0.1, True), (0.0, 0.6, False)]
)
def test_a_dead_stop_beside_a_wall_is_a_crash(speed, gap, crashes):
    racing = embodiment_of(racing_car.config())
    scan = np.float32([racing.rig.edge + gap])
    before = RobotState(np.zeros((1, 3)), np.float32([[5, 0, 0]]), scan, np.array([False]))
    outcome = racing.task.score(before, before._replace(velocity=np.float32([[speed, 0, 0]])))
    assert (outcome.reward[0], outcome.cost[0], outcome.terminated[0]) == (speed, crashes, crashes)


def test_episodes_run_on_and_a_simulated_car_laps_as_a_live_one_does(tmp_path):
    racing = embodiment_of(racing_car.config(task__map=racing_car.ring_map(tmp_path), task__steps=200))
    with closing(racing.loop(Plan(fair_starts=True))) as env:
        live = measured(racing.metrics, joined([tally(env, STEADY, 2, seed) for seed in range(2)]))
        car = racing_car.Car.last
        assert min(speed for speed, *_ in car.sent[50:]) > 2.9
    assert live["crashes"] == 0
    assert live["lap_seconds"] == pytest.approx(32 * 2 * np.pi / car.turned, rel=0.01)
    with closing(racing.loop(Plan(backend="planar", count=4))) as env:
        simulated = measured(racing.metrics, tally(env, STEADY, 4, seed=0))
    assert simulated["lap_seconds"] == pytest.approx(live["lap_seconds"], rel=0.03)


def test_a_stored_forecast_is_of_one_map(tmp_path):
    ring = racing_car.ring_map(tmp_path)
    sim2real.train(sim2real.load_config("race", TINY | {"train.steps": 256}), tmp_path / "policy")
    stored_forecast.store(open_trained(tmp_path / "policy", {"task.map": ring}), {"lap_seconds": [9, 10]})
    assert stored_forecast.load(open_trained(tmp_path / "policy", {"task.map": ring}))
    assert stored_forecast.load(open_trained(tmp_path / "policy", None)) is None
    (tmp_path / "copy").mkdir()
    copy = racing_car.ring_map(tmp_path / "copy").rename(tmp_path / "copy/renamed.yaml")
    assert stored_forecast.load(open_trained(tmp_path / "policy", {"task.map": copy}))
    narrower = racing_car.ring_map(tmp_path / "copy", inner=racing_car.INNER + 0.5)
    assert stored_forecast.load(open_trained(tmp_path / "policy", {"task.map": narrower})) is None


def test_its_training_resumes_exactly(tmp_path):
    assert_resumes_exactly(sim2real.load_config("race", TINY | {"train.steps": 768}), tmp_path)


@pytest.mark.long
def test_run_speeds_up_in_rounds_with_no_crash_and_its_forecast_holds(tmp_path):
    sizes = {"train__steps": 700_000, "run__rounds": 2, "run__episodes": 1, "record__seconds": 40}
    result = run(
        racing_car.config(task__map=racing_car.ring_map(tmp_path), **sizes), tmp_path / "run", lambda: None
    )
    first, second = (sim2real.load_policy(tmp_path / f"run/round-{n}/training") for n in (1, 2))
    assert first.metadata["handling"]["top_speed"] < 4.7
    assert 5 < second.metadata["handling"]["top_speed"] < 6.4
    scores = result["grounded"]
    assert (result["round"], scores["crashes"]) == (2, 0)
    assert racing_car.Car.last.nearest > 0
    soonest, latest = scores["forecast"]["lap_seconds"]
    assert soonest < scores["lap_seconds"] < latest < 10
    assert "Laps on the simulated robot" in (tmp_path / "run/report.html").read_text()


@pytest.mark.long
@pytest.mark.ros2
def test_on_ros_2_it_laps_in_real_time(tmp_path):
    with closing(Domain(tmp_path)) as ros:
        ros.start_node("standin_robot", config="race")
        done = ros.run(*ros.command("record", "race", f"--out={tmp_path / 'log'}", "--seconds=15", "--yes"))
    assert done.returncode == 0, done.stderr
    (log,) = embodiment_of(sim2real.load_config("race")).grounder.read(tmp_path / "log")
    places = log.states["poses"].values[:, :2] @ (1, 1j)
    assert abs(np.diff(places)).sum() > 12
    ranges = np.loadtxt([row["ranges"] for row in csv.DictReader((tmp_path / "log/scans.csv").open())])
    assert ranges[ranges > 0].min() > 0.2
