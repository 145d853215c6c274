"""Logs of physical robots, played to the guard's own sensors and rules as if they were live."""

import heapq
from collections import Counter
from pathlib import Path

import numpy as np

import sim2real
from sim2real.core.topics import Sample
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.legged.imu_check import ImuCheck
from sim2real.transports.drivers.bus import Bus
from sim2real.wheeled.logs.scans import read_scans

BASES = ("turtlebot3/messy", "neato/fit.bag", "neato/check.bag")
"""Those with scans."""
JOINTED = {
    "so101": {
        "model": "so101_new_calib.urdf",
        "joints": ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"],
    },
    "double-pendulum": {"model": "double_pendulum.urdf", "control": "torque", "gravity_compensated": False},
    "go2": {"model": "go2.urdf", "stiffness": 20, "damping": 0.5},
    "reachy2": {"joints": [column for column in range(19) if column not in (7, 15)]},  # less its grippers
}


class Tape(Bus):
    time = 0.0

    def now(self):
        return self.time

    def monotonic(self):
        return self.time

    def close(self):
        pass

    def play(self, *streams):
        """Each stream is its times, and what to call with each one's number. Yields after every call."""
        events = (
            [(time, order, row) for row, time in enumerate(times)] for order, (times, _) in enumerate(streams)
        )
        for self.time, order, row in heapq.merge(*events):
            streams[order][1](row)
            yield


def jointed_config(folder):
    robot = {"kind": "jointed", "name": folder.name, "model": None} | JOINTED[folder.name]
    return sim2real.load_config(
        "so101", {"robot": robot | {"model": robot["model"] and folder / robot["model"]}}
    )


def stops_of_a_base(log, preset, spoil=lambda scans: scans, **lidar):
    """The reasons that the guard would have had to distrust its scans."""
    config = sim2real.load_config(preset)
    scans = read_scans(Path(log), config.spec, config.real.topics, config.real.pose)
    mounted = scans.lidar.model_dump() | lidar
    wheeled = embodiment_of(sim2real.load_config(config, {"robot.lidar": mounted}))
    ((times, poses),) = (run.states["poses"] for run in wheeled.grounder.logged(Path(log)))
    link, tape, heard = wheeled.link(), Tape(), spoil(scans.scans)
    sensors = link.sensors(tape, for_guard=True)
    topics = link.streams()
    playing = tape.play(
        (times, lambda row: tape.publish(topics["pose"].name, Sample(poses[row].tolist()))),
        (scans.times, lambda row: tape.publish(topics["scan"].name, Sample(heard[row]))),
    )
    return {reason.partition(" for ")[0] for _ in playing if (reason := sensors.surroundings().lost)}


def stops_of_joints(config, log):
    """How many readings there are, and how many jump, are inside the arm, or do not follow."""
    is_arm = config.robot.name not in ("go2", "double-pendulum")
    jointed = embodiment_of(sim2real.load_config(config, {} if is_arm else {"task.max_speed": 15}))
    counts = Counter(dict.fromkeys(("jump", "in itself", "tracking_errors"), 0))
    for run in jointed.grounder.read(Path(log)):
        counts["readings"] += len(run.states["joints"].times)
        counts.update(_faults_in(run, jointed.link(), is_arm))
    return dict(counts)


def _faults_in(run, link, is_arm):
    tape, (times, positions), rig = Tape(), run.states["joints"], link.rig
    sensors = link.sensors(tape)
    readings = [Sample(dict(zip(rig.tree.names, row, strict=True))) for row in positions]
    for _ in tape.play(
        (run.commands.times, lambda row: sensors.note(tuple(run.commands.values[row]), True)),
        (times, lambda row: tape.publish(link.topics.joint_states, readings[row])),
    ):
        around = sensors.surroundings()
        yield from ["jump"] * ("jumped" in around.disagreement)
        yield from ["tracking_errors"] * bool(is_arm and around.tracking_errors.max() > 1)
    overlaps = rig.collisions.gaps(positions)[:, ~rig.collisions.of_the_table] < 0
    yield from ["in itself"] * int(overlaps.any(axis=1).sum())


def with_gyro_mended(row):
    """The Berkeley Humanoid Lite's log has a gyro that is 57 times too slow for its own orientation."""
    return np.append(row[:4], np.degrees(row[4:]))


def stops_of_an_imu(table, spoil=lambda row: row):
    check, reasons = ImuCheck(), set()
    for time, *row in np.loadtxt(table, delimiter=",", skiprows=1):
        check.take(time, spoil(np.array(row)))
        reasons.add(check.fault)
    return reasons - {""}
