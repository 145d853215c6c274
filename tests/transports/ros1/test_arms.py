"""An arm's target and object, on ROS 1."""

import json

import pytest

from support import CLI, wait_for

ON_ROS = [
    "--set=real.backend=ros",
    "--set=real.guard.joint_states_timeout=2",
    "--set=real.guard.object_timeout=2",
]
pytestmark = pytest.mark.ros


def transform(parent, child, x, y, z, rotation=None):
    move = {"translation": {"x": x, "y": y, "z": z}, "rotation": rotation or {"w": 1}}
    return {"header": {"frame_id": parent}, "child_frame_id": child, "transform": move}


@pytest.mark.parametrize("source", ["target", "tf:goal"])
def test_the_object_comes_on_a_topic_and_the_target_from_another_frame(ros, source):
    """The camera is turned a quarter to the left, so its x is the base's y."""
    ros.launch("standin", config="so101-push")
    camera = transform("table", "camera", 0.3, -0.2, 0.5, {"z": 0.5**0.5, "w": 0.5**0.5})
    ros.publish("/tf_static", "tf2_msgs/TFMessage", {"transforms": [camera]})
    if source == "target":
        pose = {"header": {"frame_id": "camera"}, "pose": {"position": {"x": 0.25, "y": 0.02, "z": -0.5}}}
        ros.publish("/target", "geometry_msgs/PoseStamped", pose, "-r", 20)
    else:
        goal = transform("camera", "goal", 0.25, 0.02, -0.5)
        ros.publish("/tf", "tf2_msgs/TFMessage", {"transforms": [goal]}, "-r", 20)
    wait_for(lambda: ros.echo("/target" if source == "target" else "/tf") and ros.echo("/object"))
    keys = [f"--set=real.topics.target={source}", "--set=real.topics.base_frame=table"]
    done = ros.run(*CLI, "check", "so101-push", *ON_ROS, *keys, "--json")
    facts = " ".join(json.loads(done.stdout)["facts"])
    assert "the target is at (0.280, 0.050, 0.000) m" in facts.replace("-0.000", "0.000")
    assert "object 1 is at (0.2" in facts
