"""Batches that wait in scratch files come back whole, and the files go."""

import errno
import os
import shutil

import numpy as np
import pytest

from tests import oracle
from tests.running import itemsets_in, rule_counts, table_in, write_baskets
from transforms.runtime import spilling, workers
from transforms.runtime.spilling import ProcessStore, SharedStore


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The scratch files that this process has open."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(spilling, "_scratch_folder", lambda: str(folder))

    def files():
        assert not os.listdir(folder), "A file with a name would outlive a kill."
        links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
        return [link for link in links if link.startswith(str(folder))]

    return files


def test_what_is_read_for_the_last_time_frees_its_memory_or_its_file(scratch, monkeypatch):
    monkeypatch.setattr(spilling, "_SEGMENT_BYTES", 0)
    store, arrays = ProcessStore(capacity=10_000), [np.full(1000, number) for number in range(4)]
    handles = [store.put(array, array.nbytes) for array in arrays]
    assert len(scratch()) == 3
    assert store.get(handles[0], is_last_use=False) is arrays[0]
    assert all(
        (store.get(handle, is_last_use=True) == array).all() for handle, array in zip(handles, arrays, strict=True)
    )
    assert len(scratch()) == 1  # The one that is being filled.
    assert store.get(store.put(arrays[1], arrays[1].nbytes), is_last_use=True) is arrays[1]


def test_a_worker_sends_only_so_much_through_the_engine(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "MOST_BYTES_THROUGH_ENGINE", 20_000)
    store, arrays = SharedStore(str(tmp_path / "shared")), [np.full(1000, number) for number in range(50)]
    handles = [*map(store.put, arrays)]
    assert sum(map(len, handles)) < 22_000
    assert [store.get(handle).tolist() for handle in handles] == [array.tolist() for array in arrays]


def test_a_long_table_and_its_rules_spill_into_many_shards(scratch, command, tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "LEAST_SPILLED_BYTES", 0)
    monkeypatch.setattr(workers, "MOST_SHARD_BYTES", 20_000)
    baskets, min_count = oracle.random_baskets(3)
    rows = sorted(([item, str(key)] for key, basket in enumerate(baskets) for item in basket), key=lambda row: row[0])
    write_baskets(tmp_path / "in.csv", [["item", "order"], *rows], ",")
    options = f"--min_count {min_count} --min_confidence 0.9 --max_consequent_length 2 --max_length 4 --memory 1K"
    command(f"mreclat --input in.csv --basket_column order --item_column item {options} --output out")
    assert itemsets_in(tmp_path / "out") == oracle.frequent(baskets, min_count, max_length=4)
    wanted = oracle.rules(baskets, min_count, 0.9, max_length=4, max_consequent_length=2)
    assert rule_counts(table_in(tmp_path / "out", "rules")) == wanted
    assert not scratch()


def test_a_full_scratch_disk_is_a_clear_error(command, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(spilling._Segment, "append", full)
    write_baskets(tmp_path / "in.dat", oracle.random_baskets(1)[0])
    said = command("mreclat --input in.dat --min_count 2 --memory 1K", status=2).stderr
    assert "No space left on device" in said
    assert "TMPDIR" in said


def test_a_shuffle_that_the_disk_cannot_hold_is_refused_before_it_starts(command, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100))
    write_baskets(tmp_path / "in.dat", oracle.random_baskets(1)[0])
    assert "would spill" in command("mreclat --input in.dat --min_count 2 --memory 1K", status=2).stderr
