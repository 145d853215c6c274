import pytest

from ros_graph import Graph
from support import wait_for


@pytest.fixture
def ros(tmp_path):
    graph = Graph(tmp_path)
    try:
        graph.start_master()
        yield graph
    finally:
        graph.close()


@pytest.fixture
def standin(ros):
    """A master with the demo's stand-in on it."""
    ros.launch("standin", config="demo")
    wait_for(lambda: ros.heard("odom"))
    return ros
