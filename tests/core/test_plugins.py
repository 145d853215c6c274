import sys

import pytest

from sim2real.core import plugins


@pytest.fixture(autouse=True)
def _own_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "rover"]:
        del sys.modules[name]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("marker", ["__init__.py", "notes.txt"])
def test_each_config_gets_the_module_of_its_own_package(tmp_path, marker):
    for robot in "ab":
        write(tmp_path / robot / "rover" / marker)
        write(tmp_path / robot / "rover" / "driver.py", f"NAME = ['{robot}']")
    loaded = [plugins.load("rover.driver:NAME", "real.driver", tmp_path / robot) for robot in "abb"]
    assert loaded == [["a"], ["b"], ["b"]]
    assert loaded[1] is loaded[2]


def test_a_folder_of_data_does_not_hide_a_module_of_its_name(tmp_path):
    write(tmp_path / "configs" / "rover" / "commands.csv")
    write(tmp_path / "rover.py", "NAME = 'code'")
    assert plugins.load("rover:NAME", "real.driver", tmp_path / "configs") == "code"


def test_a_clone_in_the_current_folder_does_not_replace_the_running_package(tmp_path):
    write(tmp_path / "sim2real" / "README.md")
    running = sys.modules["sim2real"]
    assert plugins.load("sim2real.core.plugins:load", "real.driver", None) is plugins.load
    assert sys.modules["sim2real"] is running
