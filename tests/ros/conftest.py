import pytest

from ros_graph import Graph


@pytest.fixture
def ros(tmp_path):
    graph = Graph(tmp_path)
    try:
        graph.start_master()
        yield graph
    finally:
        graph.close()
