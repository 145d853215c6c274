import re

import pytest

import sim2real
from sim2real.core.errors import InputError

from support import ROOT, assert_resumes_exactly, tiny


def test_the_manuals_own_task_learns_resumes_and_drives_the_stand_in(tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "extending.md").read_text()
    (tmp_path / "cruising.py").write_text(re.findall("```python(.*?)```", manual, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    task = {"name": "cruising:Cruise", "options": {"fastest": 1}, "steps": 40}
    assert_resumes_exactly(tiny(task=task), tmp_path)
    sim2real.train(
        tiny(task=task, train__steps=32768, train__envs=128, train__epoch_steps=1024), tmp_path / "t"
    )
    assert sim2real.evaluate(tmp_path / "t")["return"] > -10  # standing still gives -20
    assert sim2real.evaluate(tmp_path / "t", "real", 2)["played_on"] == "stand-in"


@pytest.mark.parametrize(
    ("name", "reason"),
    [("nowhere:Task", "cannot load"), ("math:pi", "not a sim2real.Task"), ("gaol", "goal")],
)
def test_a_task_that_is_not_there_is_named(name, reason):
    with pytest.raises(InputError, match=rf"task\.name: .*{reason}"):
        sim2real.make(tiny(task__name=name))
