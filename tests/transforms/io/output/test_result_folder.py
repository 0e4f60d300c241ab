import errno
import itertools
import json
import os
import time

import pytest

from pipelines import load
from pipelines.jobs.job import result_folder
from tests.oracle import SHOP, frequent
from tests.running import as_counts, python, write_baskets
from tests.transforms.io.output import commits
from tests.transforms.io.output.commits import Killed, assert_only_the_result, finished, stage, whole_result
from transforms import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder
from transforms.options import OutputOptions

WRITES = ("create", "move", "move_if_absent", "remove", "remove_if_holds")
CALLS = (*WRITES, "find", "names_in", "read")


@pytest.fixture(autouse=True)
def _without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def path(tmp_path):
    """A folder with a finished result, whose name would be misread as a glob."""
    return finished(tmp_path / "out[1]*", "old")


@pytest.mark.parametrize("has_effect", [False, True])
@pytest.mark.parametrize("fault", [Killed, KeyboardInterrupt, ConnectionError, OSError(errno.ENOSPC, "")], ids=repr)
def test_a_commit_that_is_cut_short_at_any_call_leaves_one_whole_result(fault, has_effect, tmp_path):
    commits.check_every_cut(lambda number: tmp_path / f"out[{number}]", CALLS, fault, has_effect=has_effect)


def test_load_gives_the_old_or_the_new_tables_after_a_kill_at_any_call(command, tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    results = []
    for name, options in (("old", "--min_count 3"), ("new", "--min_count 2 --min_confidence 0.5")):
        command(f"mreclat --input in.dat {options} --output {name}")
        results.append(load(name))
    seen = set()
    for calls_left in itertools.count():
        out, numbers = str(tmp_path / f"out{calls_left}"), itertools.count(calls_left, -1)

        def around(call, numbers=numbers):
            if next(numbers) <= 0:
                raise Killed
            return call()

        results[0].save(out)
        try:
            with commits.intercepted(out, WRITES, around):
                results[1].save(out, overwrite=True)
            break
        except Killed:
            loaded = load(out)
        is_new = loaded.summary["min_count"] == 2
        assert as_counts(loaded.itemsets.itertuples(index=False)) == frequent(SHOP, 2 if is_new else 3)
        assert loaded.rules.equals(results[is_new].rules)
        seen.add(is_new)
    assert seen == {False, True}


def test_a_killed_swap_opens_in_a_read_only_folder(tmp_path):
    def refuse(_):
        raise OSError(errno.EROFS, "")

    labels = set()
    for number in itertools.count():
        path = finished(tmp_path / str(number), "old")
        if not commits.cut_short(path, WRITES, number, Killed, has_effect=False):
            break
        with commits.intercepted(path, WRITES, refuse):
            labels.add((whole_result(path), storage.exists(f"{path}/summary.json")))
    assert ("new", False) in labels


def test_overlapping_commits_leave_the_result_of_the_latest_run(tmp_path):
    for seed in range(60):
        commits.check_overlap(tmp_path / str(seed), CALLS, seed)


def test_abandoning_a_run_while_its_worker_commits_leaves_one_whole_result(tmp_path):
    labels = set()
    for seed in range(60):
        path = finished(tmp_path / str(seed), "old")
        folder = ResultFolder.claim(path, overwrite=True)
        result = stage(folder, "new")
        commits.interleaved(path, CALLS, [lambda f=folder, r=result: f.commit(*r), folder.abandon], seed)
        labels.add(whole_result(path))
        assert_only_the_result(path, or_staged=True)
    assert labels == {"old", "new"}


def test_a_commit_can_run_again(path):
    folder = ResultFolder.claim(path, overwrite=True)
    result = stage(folder, "new")
    folder.commit(*result)
    folder.commit(*result)
    folder.commit(*stage(folder, "from a restarted job"))
    assert whole_result(path) == "new"
    assert_only_the_result(path)


def test_a_run_never_replaces_the_result_of_one_that_started_later(path):
    def overtaken():
        with result_folder(OutputOptions(output=path, overwrite=True)) as early:
            finished(path, "late")
            early.commit(*stage(early, "early"))

    with pytest.raises(UserError, match="started later"):
        overtaken()
    assert whole_result(path) == "late"
    assert_only_the_result(path)


def test_a_result_from_a_machine_whose_clock_is_ahead_can_be_replaced(path, monkeypatch):
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda: 4 * 10**18)
        finished(path, "ahead")
    assert whole_result(finished(path, "next")) == "next"


def test_a_commit_clears_what_earlier_runs_staged_but_not_later_ones(path):
    dead, own, later = (ResultFolder.claim(path, overwrite=True) for _ in range(3))
    _, result, later_result = stage(dead, "dead"), stage(own, "own"), stage(later, "later")
    own.commit(*result)
    assert [os.path.exists(folder.scratch) for folder in (dead, own, later)] == [False, False, True]
    later.commit(*later_result)
    assert whole_result(path) == "later"
    assert_only_the_result(path)


def test_an_abandoned_run_leaves_nothing(path):
    folder = ResultFolder.claim(path, overwrite=True)
    stage(folder, "new")
    folder.abandon()
    assert sorted(os.listdir(path)) == ["itemsets", "recommendations", "summary.json"]
    assert whole_result(path) == "old"


def test_a_result_of_the_first_release_opens_and_is_replaced(tmp_path):
    shard = tmp_path / "rules" / f"rules-{'f' * 12}-{'0' * 12}.csv"
    shard.parent.mkdir()
    shard.write_text("first")
    summary = {"format_version": 1, "run_id": "f" * 12, "label": "first", "shards": {"rules": [shard.name]}}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    assert whole_result(str(tmp_path)) == "first"
    assert whole_result(finished(tmp_path, "next")) == "next"
    assert not shard.exists()


def test_a_missing_shard_leaves_the_old_result(path):
    folder = ResultFolder(path, overwrite=True)
    with pytest.raises(UserError, match="missing"):
        folder.commit({"itemsets": [folder.new_shard("itemsets", "csv")]}, {})
    assert whole_result(path) == "old"


def test_a_result_that_appeared_during_the_run_is_not_replaced(tmp_path):
    other, own = (ResultFolder.claim(str(tmp_path), overwrite=False) for _ in range(2))
    other.commit(*stage(other, "other"))
    with pytest.raises(UserError, match="--overwrite"):
        own.commit(*stage(own, "own"))


def test_someone_elses_summary_is_never_replaced(tmp_path):
    (tmp_path / "summary.json").write_text('{"accuracy": 0.9}')
    with pytest.raises(UserError, match="not the summary of a result"):
        ResultFolder.claim(str(tmp_path), overwrite=True)


@pytest.mark.parametrize("name", ["rules", "_staging"])
def test_a_users_file_in_the_way_is_named_and_both_it_and_the_result_stay(name, command, tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    command("mreclat --input in.dat --min_count 2 --output out")
    (tmp_path / "out" / name).write_text("notes")
    refusal = command("mreclat --input in.dat --min_count 3 --min_confidence 0.5 --output out --overwrite", 2)
    assert f"out/{name} is in the way" in refusal.stderr
    assert load("out").summary["min_count"] == 2
    assert (tmp_path / "out" / name).read_text() == "notes"


def test_an_input_with_no_basket_never_replaces_a_result(command, tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    (tmp_path / "empty.dat").write_text("")
    command("mreclat --input in.dat --min_count 2 --output out")
    assert "holds no basket" in command("mreclat --input empty.dat --min_count 2 --output out --overwrite", 2).stderr
    assert load("out").summary["baskets"] == len(SHOP)
    assert_only_the_result(str(tmp_path / "out"))


@pytest.mark.parametrize("output_format", ["parquet", "csv"])
def test_a_full_disk_is_one_line_and_keeps_the_old_result(output_format, command, tmp_path):
    write_baskets(tmp_path / "in.dat", [[f"item{number}" for number in range(17)]])
    job = f"--input in.dat --min_count 1 --output out --output_format {output_format}"
    command(f"mreclat {job} --max_length 4")
    limited = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16));"
        "runpy.run_module('pipelines.mreclat', run_name='__main__')"
    )
    done = python("-c", limited, *job.split(), "--overwrite", cwd=tmp_path)
    assert done.returncode == 2
    assert "File too large" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert load("out").summary["options"]["max_length"] == 4
