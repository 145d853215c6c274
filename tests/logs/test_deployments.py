import pytest

from sim2real.logs.deployments import new_log


def test_logs_of_one_second_get_folders_that_sort_in_order(tmp_path):
    logs = [new_log(tmp_path) for _ in range(3)]
    assert logs == sorted((tmp_path / "deployments").iterdir())


def test_a_link_to_a_disk_that_is_not_mounted_is_an_error_and_no_hang(tmp_path):
    (tmp_path / "deployments").symlink_to(tmp_path / "usb")
    with pytest.raises(FileExistsError):
        new_log(tmp_path)
