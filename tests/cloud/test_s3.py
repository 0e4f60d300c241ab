import gzip
import random
from collections import Counter

import pytest

from pipelines import load, mine
from tests.engines import jobs
from tests.oracle import SHOP, frequent
from tests.running import as_counts, python
from tests.transforms.io.output import commits
from transforms import UserError
from transforms.io import storage

SHOP_TEXT = "".join(" ".join(basket) + "\n" for basket in SHOP).encode()
WRITES = ("put_if_absent", "copy", "delete")


def itemsets_at(path):
    return as_counts(load(path).itemsets.itertuples(index=False))


def test_a_job_reads_a_bucket_and_replaces_a_result_there(bucket, command):
    for name, data in {"a.dat": SHOP_TEXT, "[x]/b.dat.gz": gzip.compress(SHOP_TEXT), "_hidden": SHOP_TEXT}.items():
        bucket.put(f"in/{name}", data)
    out = bucket.path("out[1]")
    job = f"mreclat --input {bucket.path('in')} --output {out} {bucket.flag}"
    command(f"{job} --min_count 2 --min_confidence 0.5")
    assert "already holds a result" in command(f"{job} --min_count 4", 2).stderr
    command(f"{job} --min_count 4 --overwrite")
    assert itemsets_at(out) == frequent(SHOP * 2, 4)
    commits.assert_only_the_result(out)
    assert "rules" in command(f"rules --input {out} --min_confidence 0.5 {bucket.flag}").stdout


def test_workers_in_other_processes_get_the_options(bucket, command, tmp_path):
    source = bucket.put("in.dat", jobs.write_sparse(tmp_path / "in.dat").read_bytes())
    flags = bucket.flag, "--direct_running_mode=multi_processing", "--direct_num_workers=1"
    done = python("-m", "pipelines.mreclat", "--input", source, "--min_count=8", "--output", bucket.path("out"), *flags)
    assert done.returncode == 0, done.stderr
    command("mreclat --input in.dat --min_count 8 --output expected")
    storage.use_options([bucket.flag])
    assert itemsets_at(bucket.path("out")) == itemsets_at("expected")


def test_mine_and_load_use_their_options_from_the_first_request(bucket):
    source, out = bucket.put("in.dat", SHOP_TEXT), bucket.path("out")
    mined = mine(source, min_count=2, output=out, pipeline_options=[bucket.flag])
    storage.use_options([])
    assert load(out, pipeline_options=[bucket.flag]).itemsets.equals(mined.itemsets)
    assert itemsets_at(out) == frequent(SHOP, 2)


def test_wrong_paths_are_short_messages(bucket, command):
    source, encoded = bucket.put("in.dat", SHOP_TEXT), bucket.put("z.dat", b"...", ContentEncoding="gzip")
    for paths, message in {
        "--input s3://absent/in.dat": "no such bucket",
        "--input s3://sho*/in.dat": "not a valid bucket",
        f"--input {source}x": "matches no file",
        f"--input {encoded}": "Content-Encoding: gzip",
        f"--input {source} --output s3://absent/out": "Cannot write s3://absent/out: there is no such bucket",
    }.items():
        assert message in command(f"mreclat {paths} --min_count 2 {bucket.flag}", 2).stderr
    assert "does not answer" in command(f"mreclat --input {source} --min_count 2", 2).stderr


def test_a_large_object_is_written_in_parts_and_scanned_in_few_requests(bucket):
    storage.use_options([bucket.flag])
    path, data, calls = bucket.path("large"), random.Random(0).randbytes(20 << 20), Counter()
    with storage.create(path) as stream:
        for start in range(0, len(data), 1 << 20):
            stream.write(data[start : start + (1 << 20)])

    def counted(call):
        calls.update(["fetch"])
        return call()

    with commits.intercepted(path, ["fetch"], counted), storage.open_file(path) as stream:
        assert b"".join(iter(lambda: stream.read(100_000), b"")) == data
        assert calls["fetch"] <= 4
        for start, size in ((5, 10), (len(data) - 3, 10), (len(data) + 1, 10), (3 << 20, 5 << 20), (3 << 20, 0)):
            stream.seek(start)
            assert stream.read(size) == data[start : start + size]


def test_a_write_that_fails_leaves_no_object(bucket):
    storage.use_options([bucket.flag])
    with pytest.raises(KeyError), storage.create(bucket.path("half")) as stream:  # noqa: PT012
        stream.write(bytes(17 << 20))
        raise KeyError
    assert not bucket.names("")
    assert not bucket.client.list_multipart_uploads(Bucket=bucket.name).get("Uploads")


def test_an_object_that_is_replaced_by_one_of_its_size_has_changed(bucket):
    storage.use_options([bucket.flag])
    file = storage.describe(bucket.put("in.dat", b"a b\n"))
    assert storage.match(bucket.path("*")) == [file]
    storage.check_unchanged(file)
    with storage.open_file(file.path) as stream:
        bucket.put("in.dat", b"a c\n")
        with pytest.raises(UserError, match="changed while"):
            stream.read()
    with pytest.raises(UserError, match="changed while"):
        storage.check_unchanged(file)


def test_a_commit_that_is_killed_at_any_write_leaves_one_whole_result(bucket):
    storage.use_options([bucket.flag])
    commits.check_every_cut(lambda number: bucket.path(f"{number}/out"), WRITES, commits.Killed, has_effect=False)


def test_overlapping_commits_leave_the_result_of_the_latest_run(bucket):
    storage.use_options([bucket.flag])
    for seed in range(1, 3):
        commits.check_overlap(bucket.path(f"{seed}/out"), (*WRITES, "describe", "fetch", "names_in"), seed)
