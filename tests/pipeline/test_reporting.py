import re
import shutil

import pytest

import sim2real
from sim2real.pipeline.reporting import report

from toys import toy


def test_a_report_compares_algorithms_and_pools_their_seeds(tmp_path):
    folders, returns = [], []
    for algorithm, seed in (("ppo", 0), ("trpo", 0), ("ppo", 1)):
        folders.append(tmp_path / f"{algorithm}-{seed}")
        config = toy("Throttle-v0", {"seed": seed}, algorithm=algorithm, steps=768)
        returns.append(sim2real.train(config, folders[-1])["return"])
    report(folders, tmp_path / "page.html")
    text = " ".join(re.sub("<[^>]*>", " ", (tmp_path / "page.html").read_text()).split())
    low, high = sorted(returns[::2])
    assert re.search(
        rf"■ 2 {(low + high) / 2:.1f} \({low:.1f} to {high:.1f}\) [^■]* train.algorithm=ppo ", text
    )
    assert re.search(rf"■ 1 {returns[1]:.1f} [^■]* train.algorithm=trpo ", text)


def test_a_grounding_is_reported_before_any_training(grounding, tmp_path):
    with pytest.raises(sim2real.InputError, match="needs --config"):
        report([grounding], page := tmp_path / "r.html")
    report([grounding], page, config="demo")
    assert all(each in page.read_text() for each in ("Verdict: good", "<img"))
    assert "Learning" not in page.read_text()


def test_folders_of_one_name_are_told_apart(trained, tmp_path):
    folders = [shutil.copytree(trained, tmp_path / name / "0") for name in ("sac", "ppo")]
    report(folders, tmp_path / "r.html")
    assert re.findall(r"■</span> (.*)", (tmp_path / "r.html").read_text()) == ["sac/0", "ppo/0"]
