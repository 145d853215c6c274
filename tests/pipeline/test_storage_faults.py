"""A disk that refuses, and backups that are not ours to read."""

import os
import resource
import shutil
import subprocess

import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.runs.folder import BACKUP

from support import CLI, cli, outcome, tiny


@pytest.mark.long
def test_a_disk_that_fills_up_loses_nothing(tmp_path):
    def no_room_for_a_backup():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    for folder in ("full", "roomy"):
        sim2real.train(tiny(train__steps=512), tmp_path / folder)
    (tmp_path / "c.yaml").write_text(tiny().to_yaml())
    result = cli("train", tmp_path / "c.yaml", "--out", tmp_path / "full", preexec_fn=no_room_for_a_backup)
    assert result.returncode == 2
    assert "backup.pkl" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("full/.*partial"))
    for folder in ("full", "roomy"):
        assert sim2real.train(tiny(), tmp_path / folder)["resumed_from_step"] == 512
    assert outcome(tmp_path / "full") == outcome(tmp_path / "roomy")


def test_a_read_only_folder_is_named_and_its_policy_still_serves(trained, tmp_path):
    def as_a_user(*arguments):
        prefix = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]  # root writes anywhere
        return subprocess.run([*prefix, *CLI, *arguments], capture_output=True, text=True)

    folder = shutil.copytree(trained, tmp_path / "read-only")
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    result = as_a_user("train", folder / "config.yaml", "--out", folder, "--set", "train.steps=1e6")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert f"Permission denied: '{folder}" in result.stderr
    assert as_a_user("export", folder, "--out", tmp_path / "p.onnx").returncode == 0
    assert outcome(folder) == outcome(trained)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (Format("backup", BACKUP.version + 1).dumps({}), "upgrade sim2real"),
        (BACKUP.dumps({"rows": os.getcwd}), "names posix.getcwd"),
    ],
    ids=["newer", "names a function"],
)
def test_a_backup_that_is_refused_is_left_as_it_was(tmp_path, content, reason):
    (tmp_path / "backup.pkl").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        sim2real.train(tiny(), tmp_path)
    assert (tmp_path / "backup.pkl").read_bytes() == content
