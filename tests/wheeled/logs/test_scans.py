import pytest

from sim2real.core.errors import InputError
from sim2real.wheeled.logs import scans
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.settings import Topics

from support import rig


@pytest.mark.parametrize("line", ["", "0.1,-3.1,0.02", "0.1,-3.1,0.02,0.1,oops,1 2"])
def test_a_damaged_table_of_scans_is_named(tmp_path, monkeypatch, line):
    monkeypatch.setattr(scans, "is_ours", lambda path: True)
    (tmp_path / "scans.csv").write_text(f"heading\n0,-3.1,0.02,0.1,5,1 2\n{line}\n")
    with pytest.raises(InputError, match=r"scans\.csv is damaged"):
        scans.read_scans(tmp_path, rig().spec, Topics(), PLAIN)
