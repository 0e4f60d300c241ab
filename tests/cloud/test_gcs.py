import gzip
import json
import random
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipelines.engines.loopback import HOST
from tests.cloud.conftest import TOKEN
from tests.engines import jobs
from tests.engines.conftest import local_flags
from tests.oracle import SHOP, frequent
from tests.running import ROOT, itemsets_in, python

MINE = "-m", "pipelines.mreclat"
EXAMPLE = f"--input={ROOT / 'examples/shop.txt'}"
SHOP_TEXT = "".join(" ".join(basket) + "\n" for basket in SHOP).encode()


@pytest.mark.parametrize("engine", [None, pytest.param("flink", marks=pytest.mark.engines)])
def test_a_file_is_read_in_ranges_and_the_result_is_written_to_a_bucket(engine, cloud, tmp_path):
    source, options = jobs.write_sparse(tmp_path / "in.dat"), ("--min_count=8", "--min_confidence=0.6")
    cloud.put("in.dat", source.read_bytes())
    flags = local_flags(engine) if engine else []
    done = cloud.python(*MINE, "--input=gs://shop/in.dat", *options, "--output=gs://shop/out", *flags)
    assert done.stdout == jobs.run("mreclat", "--input", source, *options, "--output", tmp_path / "expected")[0]
    jobs.assert_same_result(cloud.download("out", tmp_path / "out"), tmp_path / "expected")
    assert not cloud.names("out/_staging")


@pytest.mark.parametrize(
    ("inputs", "copies"),
    [
        (["gs://shop"], 4),
        (["gs://shop/in/", "gs://shop/in/a.dat"], 3),
        (["gs://shop/in/*.dat"], 1),
        (["gs://shop/in/[x]", "gs://shop/in/_*"], 2),
    ],
)
def test_buckets_folders_and_globs_skip_hidden_names_and_the_output(inputs, copies, cloud, tmp_path):
    for name in ("in/a.dat", "in/[x]/b.dat", "in/_hidden.dat", "input.dat", "in/out/notes.dat"):
        cloud.put(name, SHOP_TEXT)
    cloud.put("in/c.dat.gz", gzip.compress(SHOP_TEXT))
    cloud.python(*MINE, "--input", *inputs, "--min_count=1", "--output=gs://shop/in/out")
    assert itemsets_in(cloud.download("in/out", tmp_path / "out")) == frequent(SHOP * copies, 1)


def test_a_result_is_replaced_only_when_asked_and_other_objects_stay(cloud, tmp_path):
    cloud.put("in.dat", SHOP_TEXT)
    job = *MINE, "--input=gs://shop/in.dat", "--output=gs://shop/out[1]/"
    cloud.python(*job, "--min_count=1", "--output_format=csv")
    cloud.put("out[1]/itemsets/notes.txt", b"mine")
    assert "already holds a result" in cloud.python(*job, "--min_count=2", status=2).stderr
    cloud.python(*job, "--min_count=2", "--overwrite")
    shards = json.loads(cloud.get("out[1]/summary.json"))["shards"]["itemsets"]
    assert cloud.names("out[1]/itemsets/") == [f"out[1]/itemsets/{name}" for name in (*shards, "notes.txt")]
    assert itemsets_in(cloud.download("out[1]", tmp_path / "out")) == frequent(SHOP, 2)


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl", "fimi"])
def test_rules_come_from_a_result_in_a_bucket(output_format, cloud, command):
    cloud.python(*MINE, EXAMPLE, "--min_count=20", "--output=gs://shop/out", f"--output_format={output_format}")
    done = cloud.python("-m", "pipelines.rules", "--input=gs://shop/out", "--min_confidence=0.5")
    command(f"mreclat {EXAMPLE} --min_count 20 --output out")
    assert done.stdout == command("rules --input out --min_confidence 0.5").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input=gs://absent/in.dat"], "Cannot list gs://absent/in.dat: there is no such bucket"),
        (["--input=gs://shop/absent.dat"], "gs://shop/absent.dat matches no file"),
        (["--input=gs://"], "gs:// names no bucket"),
        ([EXAMPLE, "--output=gs://absent/out"], "Cannot write gs://absent/out: there is no such bucket"),
    ],
)
def test_a_wrong_path_is_a_short_message(flags, message, cloud):
    (line,) = cloud.python(*MINE, "--min_count=9", *flags, status=2).stderr.splitlines()
    assert message in line


@contextmanager
def refusing_server(statuses, message=None):
    """The emulator lets everyone in. This answers each method with its status, and notes who asked."""
    authorizations = set()

    class Refuser(BaseHTTPRequestHandler):
        def refuse(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            authorizations.add(self.headers["Authorization"])
            self.send_error(statuses[self.command], message)

        do_GET = do_POST = refuse  # noqa: N815

    with HTTPServer((HOST, 0), Refuser) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{HOST}:{server.server_port}", authorizations
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("flags", "statuses", "message"),
    [
        (["--input=gs://private/in.dat"], {"GET": 403}, "Cannot read gs://private/in.dat: access is denied"),
        ([EXAMPLE, "--output=gs://private/out"], {"GET": 404, "POST": 403}, "write gs://private/out: access is denied"),
    ],
)
def test_credentials_are_sent_and_a_denial_is_a_short_message(flags, statuses, message, cloud):
    with refusing_server(statuses) as (address, authorizations):
        done = cloud.python(*MINE, "--min_count=9", *flags, status=2, STORAGE_EMULATOR_HOST=address)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert authorizations == {f"Bearer {TOKEN}"}


def test_a_requester_pays_bucket_gets_its_own_advice(cloud):
    with refusing_server({"GET": 400}, "Bucket is a requester pays bucket but no user project provided.") as (host, _):
        done = cloud.python(*MINE, "--min_count=9", "--input=gs://dear/in.dat", status=2, STORAGE_EMULATOR_HOST=host)
    assert "GOOGLE_CLOUD_QUOTA_PROJECT" in done.stderr
    assert "Traceback" not in done.stderr


def test_every_request_is_made_as_the_impersonated_account(cloud):
    """Real impersonation would ask Google for a token. The stand-in's token says what it was asked for."""
    program = """
import sys
from google.auth import impersonated_credentials
from google.oauth2.credentials import Credentials
from pipelines.mreclat import run

class StandIn(Credentials):
    def __init__(self, own, account, scopes, delegates, quota_project_id):
        super().__init__("/".join([own.token, *delegates, account]))

impersonated_credentials.Credentials = StandIn
for account in ("middle,miner", "other"):
    assert run([*sys.argv[1:], f"--impersonate_service_account={account}"]) == 2
"""
    with refusing_server({"GET": 403, "POST": 403}) as (address, authorizations):
        cloud.python("-c", program, EXAMPLE, "--min_count=9", "--output=gs://shop/out", STORAGE_EMULATOR_HOST=address)
    assert authorizations == {f"Bearer {TOKEN}/middle/miner", f"Bearer {TOKEN}/other"}


def test_a_gzip_encoded_object_is_refused_unless_it_is_named_so(cloud):
    for name in ("in.dat", "in.dat.gz"):
        cloud.put(name, gzip.compress(SHOP_TEXT))
        cloud.change(name, contentEncoding="gzip", contentType="text/plain")
    assert "Content-Encoding: gzip" in cloud.python(*MINE, "--input=gs://shop/in.dat", "--min_count=2", status=2).stderr
    done = cloud.python(*MINE, "--input=gs://shop/in.dat.gz", "--min_count=2", "--json")
    assert json.loads(done.stdout)["itemsets"] == len(frequent(SHOP, 2))


def test_blocks_share_one_client_take_one_download_each_and_notice_a_new_generation(cloud, monkeypatch):
    from gcp_storage_emulator.server import RequestHandler

    chance, requests, handle = random.Random(0), [], RequestHandler.do_GET
    text = "".join(f"{chance.random()} {chance.random()}\n" for _ in range(200_000)).encode()
    cloud.put("in.dat", text)
    monkeypatch.setattr(RequestHandler, "do_GET", lambda self: (requests.append(self.path), handle(self)))
    program = """
import sys
from google.cloud.storage import Client
from transforms import UserError
from transforms.io import storage

clients, make = [], Client.__init__
Client.__init__ = lambda self, **named: clients.append(make(self, **named))
file, block = storage.describe("gs://shop/in.dat"), 2 << 20
for start in range(0, file.size_in_bytes, block):
    with storage.open_file(file.path) as stream:
        for position, size in ((max(start - 1, 0), 1 << 14), (start + block - 1, 1 << 14), (start, block)):
            stream.seek(position)
            data = stream.read(size)
    storage.check_unchanged(file)
    sys.stdout.buffer.write(data)
with storage.create(file.path) as stream:
    stream.write(bytes(file.size_in_bytes))
try:
    storage.check_unchanged(file)
except UserError as error:
    print(len(clients), error, file=sys.stderr)
"""
    done, blocks = cloud.python("-c", program), -(-len(text) // (2 << 20))
    assert done.stdout.encode() == text
    assert "1 gs://shop/in.dat changed" in done.stderr
    assert sum("alt=media" in request for request in requests) == blocks == 4
    assert sum("/o/in.dat" in request for request in requests) == 3 * blocks + 2


def test_a_local_run_imports_no_google_client():
    done = python("-X", "importtime", *MINE, EXAMPLE, "--min_count=20")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "apache_beam" in imported
    assert not [name for name in imported if name.startswith(("google.auth.", "google.cloud.storage."))]


@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet"])
def test_a_table_and_an_item_map_are_read_from_a_bucket(name, cloud, tmp_path):
    cloud.put(name, jobs.write_long(tmp_path / name, SHOP).read_bytes())
    cloud.put("map.csv", b"item,name\ncoke,cola\n")
    options = "--basket_column=order", "--item_column=item", "--item_map=gs://shop/map.csv", "--min_count=2"
    cloud.python(*MINE, f"--input=gs://shop/{name}", *options, "--output=gs://shop/out")
    renamed = [[item.replace("coke", "cola") for item in basket] for basket in SHOP]
    assert itemsets_in(cloud.download("out", tmp_path / "out")) == frequent(renamed, 2)
