from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import File
from ansible_collections.slipway.slurm.plugins.plugin_utils import controller_files


def test_only_paths_that_exist_are_resolved_and_the_first_folder_wins(tmp_path):
    folders = [tmp_path / "role", tmp_path / "play"]
    for folder in folders:
        folder.mkdir()
        (folder / "a").touch()
    arguments = {"src": ["a", "missing", "x" * 5000], "charts": {"one": {"ref": "a"}, "two": None}, "name": "a"}
    found = controller_files.resolve(arguments, ["src", "charts.*.ref"], folders)
    assert found == {("src", 0): folders[0] / "a", ("charts", "one", "ref"): folders[0] / "a"}
    assert (arguments["src"][:2], arguments["name"]) == ([str(folders[0] / "a"), "missing"], "a")


def test_check_mode_writes_reports_alone(tmp_path):
    files = [File(str(tmp_path / "out" / "report"), "text"), File(str(tmp_path / "out/values"), "text", report=False)]
    controller_files.write(files, check_mode=True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["report"]
