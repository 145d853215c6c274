"""Our own nodes on ROS 2, started as a launch file starts them."""

import json
import shutil
import signal
import sys
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.transports.ros2.arguments import Arguments
from sim2real.transports.ros2.names import Names
from sim2real.transports.ros2.settings import Ros2Settings

from bell import trained_to_ring
from ros2_graph import Domain, needs_rclpy
from support import ROOT, TINY, progress, tiny, wait_for

pytestmark = pytest.mark.ros2

OPERATOR = """
import json, math, sys, time
from sim2real.transports import ros2
from sim2real.transports.ros2.settings import Ros2Settings
from sim2real.core.topics import Topic, flag
graph, seen = ros2.join(Ros2Settings(transport=sys.argv[1])), {}
def note(name, kind, read, **options):
    graph.subscribe(Topic(name, (kind,), decode=read, **options), lambda value: seen.update({name: value}))
"""


def operate(domain, script):
    """Runs `script` as another node, and gives what that has `seen`."""
    program = f"{OPERATOR}{script}\nprint(json.dumps(seen))"
    result = domain.run(sys.executable, "-c", program, domain.overrides["real.ros2.transport"])
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.long
def test_enabled_by_topic_it_goes_to_an_rviz_goal_while_the_dead_man_button_is_held(domain, trained):
    domain.start_robot()
    settings = "real.goals=rviz task.hazards=1 real.guard.dead_man_button=1 real.guard.dead_man_timeout=0.8"
    for node in ("safety_guard", "policy_runner"):
        domain.start_node(node, run=trained, set=settings)
    seen = operate(
        domain,
        """
note("sim2real/markers", "visualization_msgs/MarkerArray", lambda m: [k.ns for k in m.markers], latched=True)
note("/diagnostics", "diagnostic_msgs/DiagnosticArray", lambda m: m.status[0].message)
note("odom", "nav_msgs/Odometry", lambda m: math.hypot((at := m.pose.pose.position).x - 1.5, at.y + 1))
joy = graph.publisher(Topic("joy", ("sensor_msgs/Joy",), dict))
enable = graph.publisher(flag("safety_guard/enable"))
goal = graph.publisher(Topic("goal_pose", ("geometry_msgs/PoseStamped",), dict))
def repeat(act, until):
    for _ in range(600):
        if until(): return
        act(), joy({"buttons": [0, 1]}), time.sleep(0.1)
    raise TimeoutError(seen)
repeat(lambda: enable(True), lambda: "sim2real/markers" in seen)
pose = {"position": {"x": 1.5, "y": -1}, "orientation": {"w": 1}}
given = {"header": {"frame_id": "odom"}, "pose": pose}
repeat(lambda: (enable(True), goal(given)), lambda: "goal" in seen["sim2real/markers"])
repeat(lambda: enable(True), lambda: seen["odom"] < 0.5)
for _ in range(30):  # a publisher that was left running, which must not clear the stop
    enable(True), time.sleep(0.1)
graph.wait_until(lambda: "dead-man" in seen["/diagnostics"])
for _ in range(10):
    enable(True), joy({"buttons": [0, 1]}), time.sleep(0.1)""",
    )
    assert {"hazards", "geofence"} <= set(seen["sim2real/markers"])
    assert "dead-man" in seen["/diagnostics"]
    assert (domain.told("sent")[-1], domain.told("disturbed")) == ([0, 0], [])
    assert domain.start_node("safety_guard", run=trained).wait(60) == 2  # a second one


@pytest.mark.long
def test_a_fleet_of_stand_ins_halts_when_one_falls_silent(domain, tmp_path):
    sim2real.train(tiny(task__robots=2), tmp_path / "fleet")
    robots = [
        domain.start_node("standin_robot", name, f"real.standin.start=[{x},0,0]", config="demo")
        for name, x in (("/a", -2), ("/b", 2))
    ]
    deploy = domain.command("deploy", "fleet", "--yes", real__fleet=["a", "b"], real__ros2__namespace="a")
    operate(domain, "graph.wait_until(lambda: {'/a/odom', '/b/odom'} <= graph.topic_types().keys(), 60)")
    with (tmp_path / "said").open("w") as said:
        program = domain.start(*deploy, stderr=said)
    wait_for(lambda: "Episode 1" in (tmp_path / "said").read_text() or program.poll())
    robots[1].kill()
    assert program.wait(30) == 3
    assert "the pose of /b/ is silent" in (tmp_path / "said").read_text()


def test_lock_step_gives_the_episodes_of_the_simulator_in_process(domain):
    domain.start_node("sim_robot", config="demo")
    seen = operate(
        domain,
        f"""
import numpy as np, sim2real
for backend in ("ros", "pybullet"):
    env = sim2real.make(sim2real.load_config("demo", {domain.overrides} | {{"sim.backend": backend}}))
    seen[backend] = [env.reset(seed=1)[0].tolist(), *(env.step([1, 0.3])[0].tolist() for _ in range(10))]
    env.close()""",
    )
    assert np.array(seen["ros"]) == pytest.approx(np.array(seen["pybullet"]), abs=0.01)


@pytest.mark.long
def test_fine_tuning_on_the_robot(domain, trained, tmp_path):
    domain.start_robot()
    sizes = {"target": "real", "steps": 20, "epoch_steps": 10, "minibatch": 10, "evaluation_episodes": 1}
    words = "train", "demo", "--out", "t", "--start-from", trained, "--yes"
    result = domain.run(*domain.command(*words, train=sizes | {"evaluations": 1}, task__steps=10))
    assert result.returncode == 0, result.stderr
    assert [row["phase"] for row in progress(tmp_path / "t")] == ["real", "real"]
    assert domain.told("sent")[-1] == [0, 0]


def test_names_and_parameters(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {out: 'my run', seconds: 5}")
    words = (
        f"-p x:=0 --ros-args -r __ns:=/rover -r odom:=/where --params-file {tmp_path}/p.yaml -p seconds:=9"
    )
    arguments = Arguments.parse(words.split())
    assert arguments.parameters == {"out": "my run", "seconds": "9"}
    names = Names(Ros2Settings(remap={"front/scan": "lidar"}), arguments, "guard")
    resolved = map(names.resolve, ["odom", "front/scan", "/tf", "~faults", "move_base_simple/goal"])
    assert list(resolved) == ["/where", "/rover/lidar", "/tf", "/rover/guard/faults", "/rover/goal_pose"]
    with pytest.raises(InputError, match="no ROS 2 name"):
        names.resolve("my-scan")
    with pytest.raises(InputError, match=r"started in /rover, and real\.ros2\.namespace is /other"):
        Names(Ros2Settings(namespace="other"), arguments, "guard")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The package, built and installed by colcon."""
    with closing(Domain(folder := tmp_path_factory.mktemp("workspace"))) as domain:
        domain.env["ROS_VERSION"] = "2"
        source = folder / "src/sim2real"
        for name in ("src", "config", "launch", "nodes", "rviz", "scripts"):
            shutil.copytree(ROOT / name, source / name, symlinks=True)
        for name in ("package.xml", "CMakeLists.txt", "setup.py", "pyproject.toml"):
            shutil.copy(ROOT / name, source)
        result = domain.run("colcon", "build")
        assert result.returncode == 0, result.stdout + result.stderr
    shutil.rmtree(source)
    return folder / "install"


def sourced(workspace, command):
    return "bash", "-c", f". {workspace}/local_setup.sh && exec {command}"


def test_colcon_installs_nodes_that_run(workspace, tmp_path):
    with closing(Domain(tmp_path)) as domain:
        found = domain.run(*sourced(workspace, "python -c 'import sim2real; print(sim2real.__file__)'"))
        assert found.stdout.startswith(str(workspace))
        settings = domain.settings(" ".join(f"{key}={value}" for key, value in TINY.items()))
        arguments = f"--ros-args -p config:=demo -p out:=t -p set:='{settings}'"
        result = domain.run(*sourced(workspace, f"{workspace}/sim2real/lib/sim2real/trainer {arguments}"))
    assert len(progress(tmp_path / "t")) == 4, result.stderr


@needs_rclpy
def test_each_launch_file(workspace, trained, tmp_path):
    def launch(name, arguments, more=""):
        command = f"ros2 launch sim2real {name}.launch.py {arguments} set:='{domain.settings(more)}'"
        return domain.start(*sourced(workspace, command))

    with closing(Domain(tmp_path, "rclpy")) as domain:
        launch(
            "train", "config:=demo out:='my run'", " ".join(f"{key}={value}" for key, value in TINY.items())
        ).wait(120)
        assert len(progress(tmp_path / "my run")) == 4

        standin = launch("standin", "namespace:=rover")
        launch("record", "config:=demo out:=log seconds:=5 autostart:=true namespace:=rover").wait(120)
        assert len((tmp_path / "log/commands.csv").read_text().splitlines()) > 45
        standin.send_signal(signal.SIGINT)

        simulator = launch("sim", "config:=demo namespace:=twin")
        assert operate(
            domain, "note('/clock', 'rosgraph_msgs/Clock', str); graph.wait_until(lambda: seen, 60)"
        )
        simulator.send_signal(signal.SIGINT)
        simulator.wait(30)

        domain.start_robot()
        deployment = launch("deploy", f"run:={trained}")
        wait_for(lambda: "policy_runner" in domain.told("node"))
        assert not domain.told("sent")
        assert (
            domain.run(
                "ros2", "topic", "pub", "--once", "/safety_guard/enable", "std_msgs/Bool", "data: true"
            ).returncode
            == 0
        )
        wait_for(lambda: np.any(domain.told("sent")))
        deployment.send_signal(signal.SIGINT)
        deployment.wait(30)
        assert domain.told("sent")[-1] == [0, 0]


@pytest.mark.long
def test_a_job_ends_in_success_by_a_stream_of_the_tasks_own(domain, tmp_path):
    folder = trained_to_ring(tmp_path / "ringer")
    domain.start_robot()
    domain.start_node("safety_guard", run=folder, force="true")
    runner = domain.start_node("policy_runner", run=folder, force="true")
    seen = operate(
        domain,
        """
note("sim2real/result", "std_msgs/String", lambda m: m.data, latched=True)
bell, enable = graph.publisher(flag("bell")), graph.publisher(flag("safety_guard/enable"))
def ring_until(rings, result):
    for step in range(900):
        if seen.get("sim2real/result") == result: return
        bell(rings), result == "running" and step % 20 == 0 and enable(True), time.sleep(0.1)
ring_until(False, "waiting"), ring_until(False, "running"), ring_until(True, "succeeded")
""",
    )
    assert seen["sim2real/result"] == "succeeded"
    assert runner.wait(60) == 0
    (transcript,) = folder.glob("deployments/*/transcript-1.log")
    assert transcript.read_text().endswith("The job has succeeded.\n")


def test_an_arms_object_comes_as_a_pose(domain):
    domain.overrides = {key: value for key, value in domain.overrides.items() if "guard" not in key}
    domain.overrides["real.guard.joint_states_timeout"] = 2
    domain.start_node("standin_robot", config="so101-push")
    operate(domain, "graph.wait_until(lambda: '/object' in graph.topic_types(), 60)")
    done = domain.run(*domain.command("check", "so101-push", "--json"))
    assert "object 1 is at (0.2" in done.stdout, done.stderr
