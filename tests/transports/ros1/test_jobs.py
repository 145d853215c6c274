"""What a script or a behaviour tree learns from a launch: its result, and its exit status."""

import socket

import pytest

from bell import trained_to_ring
from ros_graph import PATIENT, Graph
from support import CLI, ROOT, TINY, wait_for

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def ringer(tmp_path_factory):
    return trained_to_ring(tmp_path_factory.mktemp("ringer"))


def launched(ros, *words):
    return ros.run("roslaunch", "--skip-log-check", *words)


def wait_for_result(ros, result):
    wait_for(lambda: ros.heard("sim2real/result")[-1:] == [result])


@pytest.mark.long
def test_a_script_starts_a_job_cancels_it_and_hears_how_it_ended(standin, ringer):
    quiet = standin.publish("bell", "std_msgs/Bool", False, "-r", 10)
    standin.launch("deploy", run=ringer, repeat="true", force="true", set=PATIENT)
    wait_for_result(standin, "waiting")
    standin.enable()
    wait_for_result(standin, "running")
    assert standin.run(*CLI, "stop").returncode == 0
    wait_for_result(standin, "cancelled")

    standin.enable()
    wait_for_result(standin, "running")
    quiet.kill()
    wait_for_result(standin, "stopped")
    standin.wait_until_stopped()

    standin.publish("bell", "std_msgs/Bool", True, "-r", 10)
    standin.echo("bell")
    standin.enable()
    wait_for_result(standin, "succeeded")
    wait_for(lambda: standin.status() != "driving")


@pytest.mark.long
@pytest.mark.parametrize(("rings", "result"), [(True, "succeeded"), (False, "failed")])
def test_a_launch_ends_as_its_job_does(standin, ringer, rings, result):
    standin.publish("bell", "std_msgs/Bool", rings, "-r", 10)
    launch = standin.launch("deploy", run=ringer, episodes=1, autostart="true", force="true", set=PATIENT)
    assert (launch.wait(120) == 0) == rings
    assert standin.heard("sim2real/result")[-1] == result
    standin.wait_until_stopped()


def test_an_unknown_argument_is_refused_and_the_launchs_own_master_ends_with_it(tmp_path):
    ros = Graph(tmp_path)
    try:
        ended = launched(ros, "-p", ros.port, "sim2real", "deploy.launch", "run:=nowhere", "episode:=1")
    finally:
        ros.close()
    assert ended.returncode
    assert "deploy.launch has no argument episode; it takes run, " in ended.stderr
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", ros.port))


@pytest.mark.long
def test_a_launch_that_includes_ours_keeps_its_own_arguments_and_its_status(ros):
    (ros.folder / "mine.launch").write_text(
        f"""<launch><arg name="colour"/><include file="{ROOT}/launch/train.launch">
        <arg name="config" value="nowhere"/><arg name="out" value="out"/></include></launch>"""
    )
    ended = launched(ros, "mine.launch", "colour:=red")
    assert (ended.returncode, "'nowhere' is neither a file nor a preset" in ended.stderr) == (0, True)


@pytest.mark.long
def test_train_launch_starts_from_a_training_with_several_seeds(ros, trained):
    tiny = " ".join(f"{key}={value}" for key, value in TINY.items())
    assert ros.launch("train", config="demo", out="out", start_from=trained, seeds=2, set=tiny).wait(200) == 0
    assert len(list(ros.folder.glob("out/*/policy.onnx"))) == 2


@pytest.mark.long
def test_record_launch_drives_with_a_policy(standin, trained):
    arguments = {"config": "demo", "out": "log", "seconds": 2, "autostart": "true", "set": PATIENT}
    assert standin.launch("record", policy="nowhere", **arguments).wait(120)
    assert not standin.heard("cmd_vel")
    assert standin.launch("record", policy=trained, **arguments).wait(120) == 0
    assert (standin.folder / "log/commands.csv").exists()
