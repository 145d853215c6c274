import pytest

import sim2real

from arms import two_links

KNOWN = {"robot.stiffness": 40, "robot.damping": 2}
FAULTY = {"delay": 0.06, "friction": 0.3, "armature": 0.03, "payload": 0.25, "resolution": 0.001}


@pytest.fixture(scope="session")
def laden(tmp_path_factory):
    """Two links that carry a load, with their log and their grounding in a folder; and what `ground` said."""
    folder = tmp_path_factory.mktemp("laden")
    config = two_links(folder, KNOWN | {"real.standin": FAULTY, "grounding.members": 2})
    sim2real.record(config, folder / "log", 28)
    return config, folder, sim2real.ground(config, folder / "log", folder / "grounding")
