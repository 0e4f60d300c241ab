import pytest

from transforms import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder


def stage(folder):
    name = folder.new_shard("itemsets", "csv")
    storage.create(folder.staged(name)).close()
    return name


def files_in(path):
    return sorted(file.name for file in path.rglob("*") if file.is_file())


@pytest.fixture
def path(tmp_path):
    """A folder with a finished result, whose name would be misread as a glob."""
    path = tmp_path / "out[1]*"
    old = ResultFolder(str(path))
    old.commit({"itemsets": [stage(old)]}, {"itemsets": "old"})
    return path


@pytest.mark.parametrize("failing_call", range(1, 6))
def test_a_commit_that_is_cut_short_can_run_again(failing_call, path, monkeypatch):
    folder = ResultFolder(str(path), overwrite=True)
    shards, calls = [stage(folder), stage(folder)], []
    stage(folder)  # From an attempt that failed.

    def failing(action):
        def call(*arguments):
            calls.append(action)
            if len(calls) == failing_call:
                raise ConnectionError
            action(*arguments)

        return call

    for name in ("move", "remove"):
        monkeypatch.setattr(storage, name, failing(getattr(storage, name)))
    old_shards = files_in(path / "itemsets")
    with pytest.raises(ConnectionError):
        folder.commit({"itemsets": shards}, {"itemsets": "new"})
    if summary := folder.summary():
        assert files_in(path / "itemsets") == {"old": old_shards, "new": sorted(shards)}[summary["itemsets"]]
    folder.commit({"itemsets": shards}, {"itemsets": "new"})
    assert files_in(path) == [*sorted(shards), "summary.json"]
    assert folder.summary()["itemsets"] == "new"


def test_a_missing_shard_leaves_the_old_result(path):
    folder = ResultFolder(str(path), overwrite=True)
    with pytest.raises(UserError, match="missing"):
        folder.commit({"itemsets": [folder.new_shard("itemsets", "csv")]}, {})
    assert folder.summary()["itemsets"] == "old"


def test_a_result_that_appeared_during_the_run_is_not_replaced(path):
    late = ResultFolder(str(path))
    with pytest.raises(UserError, match="--overwrite"):
        late.commit({"itemsets": [stage(late)]}, {})


def test_someone_elses_summary_is_never_replaced(tmp_path):
    (tmp_path / "summary.json").write_text('{"accuracy": 0.9}')
    with pytest.raises(UserError, match="not the summary of a result"):
        ResultFolder(str(tmp_path), overwrite=True).check_free()
