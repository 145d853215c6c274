import logging

import pytest

from sim2real.runs.folder import RunFolder


def test_a_process_killed_between_the_two_renames_leaves_a_backup(tmp_path):
    folder = RunFolder(tmp_path)
    folder.save_backup({"rows": [1]})
    (tmp_path / "backup.pkl").rename(tmp_path / "backup.previous.pkl")
    assert folder.has_backup
    assert folder.load_backup()["rows"] == [1]


def test_a_log_on_a_full_disk_is_an_error_and_no_traceback(tmp_path, capsys):
    (tmp_path / "train.log").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*train\.log"), RunFolder(tmp_path).logging():
        logging.getLogger("sim2real").info("Training")
    assert not capsys.readouterr().err
