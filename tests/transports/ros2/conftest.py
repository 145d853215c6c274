from contextlib import closing

import pytest

from ros2_graph import TRANSPORTS, Domain


@pytest.fixture(params=TRANSPORTS)
def domain(request, tmp_path):
    with closing(Domain(tmp_path, request.param)) as domain:
        yield domain
