import pytest

from sim2real.logs.runs import runs_in


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ("commands.csv poses.csv old/commands.csv", "."),
        ("part_0.bag part_1.bag", "."),
        ("b/commands.csv a/commands.csv notes.txt index.csv", "a b"),
        (
            "monday/1/metadata.yaml monday/2/x.mcap tuesday/export.csv plots/a.png",
            "monday/1 monday/2 tuesday",
        ),
        ("a/commands.csv .ipynb_checkpoints/commands.csv __MACOSX/a/commands.csv", "a"),
        ("notes.txt", "."),
    ],
)
def test_a_folder_is_one_log_or_holds_several(tmp_path, files, runs):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("rosbag2_bagfile_information:")
    assert runs_in(tmp_path, "commands.csv") == [tmp_path / run for run in runs.split()]
