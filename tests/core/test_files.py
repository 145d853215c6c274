import hashlib
import os
import pickle

import numpy as np
import pytest

from sim2real.core.errors import InputError
from sim2real.core.files import Damaged, Format, write_atomically

NOTES = Format("notes", 2)


def test_a_stored_file_is_an_ordinary_pickle(tmp_path):
    path = tmp_path / "a.pkl"
    path.write_bytes(NOTES.dumps({"weights": np.arange(3.0), "scale": np.float32(2)}))
    for content in (NOTES.load(path), pickle.loads(path.read_bytes())):
        assert content["version"] == 2
        assert (content["weights"] * content["scale"]).tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data.replace(b"text", b"next"), lambda data: b""]
)
def test_damage_is_noticed(tmp_path, damage):
    path = tmp_path / "a.pkl"
    path.write_bytes(damage(NOTES.dumps({"note": "text"})))
    with pytest.raises(Damaged, match="checksum"):
        NOTES.load(path)


def test_a_pickle_that_names_a_function_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    data = pickle.dumps(NOTES.header | {"trap": Trap()})
    (tmp_path / "a.pkl").write_bytes(data + hashlib.sha256(data).digest())
    with pytest.raises(InputError, match=r"names posix\.mkdir"):
        NOTES.load(tmp_path / "a.pkl")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("other", "message"), [(Format("notes", 3), "upgrade"), (Format("map", 1), "not a sim2real notes")]
)
def test_other_formats_and_newer_versions_are_refused(tmp_path, other, message):
    (tmp_path / "a.pkl").write_bytes(other.dumps({}))
    with pytest.raises(InputError, match=message):
        NOTES.load(tmp_path / "a.pkl")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "a", b"old")
    (tmp_path / ".a.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]
