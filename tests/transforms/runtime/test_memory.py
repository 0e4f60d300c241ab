"""A job that outgrows its process is stopped with advice."""

import sys

import pytest

from tests.oracle import SHOP
from tests.running import as_counts, collect, write_baskets
from transforms import MREclat, ReadBaskets
from transforms.counting import item_counts
from transforms.runtime import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups")


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Sets the limit of the outermost control group, in both versions' files."""
    write_baskets(tmp_path / "in.dat", SHOP)
    (tmp_path / "groups" / "memory").mkdir(parents=True)
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_STEP", 0)

    def limit(value):
        for name in ("memory.max", "memory/memory.limit_in_bytes"):
            (tmp_path / "groups" / name).write_text(f"{value}\n")

    return limit


@pytest.mark.parametrize("name", ["mreclat", "apriori"])
def test_a_full_container_gets_advice_and_no_result(name, container, command, tmp_path):
    container(100_000_000)
    assert "Run it on a cluster" in command(f"{name} --input in.dat --min_count 2 --output out", status=2).stderr
    assert not (tmp_path / "out" / "summary.json").exists()


def test_a_container_with_no_limit_runs(container, command):
    container("max")
    assert "itemsets in at least 2" in command("mreclat --input in.dat --min_count 2").stdout


def test_a_claim_past_the_machines_memory_is_refused_before_it_is_filled():
    with pytest.raises(ValueError, match="too big"), memory.guarded(), memory.claim(1 << 50):
        pytest.fail("The block ran.")


def test_a_failed_allocation_gets_the_same_advice(container, command, monkeypatch):
    monkeypatch.setattr(item_counts, "BUCKETS", 1 << 56)
    assert "Run it on a cluster" in command("mreclat --input in.dat --min_count 2", status=2).stderr


def test_a_users_own_pipeline_is_left_to_its_engine(container, tmp_path):
    container(1)
    assert as_counts(collect(lambda p: p | ReadBaskets(tmp_path / "in.dat") | MREclat(min_count=2)))
