"""Storage emulators on loopback. Google's clients run only in child processes, which can reach nothing else."""

import json
import logging
import secrets
import select
import socket
from dataclasses import dataclass
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from pipelines.engines.loopback import HOST, free_port
from tests.running import python
from transforms.io import storage

# As in made_up_credentials.json. It is still valid, so the client has no reason to ask for another.
TOKEN = "made-up-token"


@dataclass(frozen=True)
class Cloud:
    """The emulator has one bucket, `gs://shop`."""

    variables: dict[str, str]

    def put(self, name, data):
        self._call(f"upload/storage/v1/b/shop/o?uploadType=media&name={quote(name, safe='')}", data)

    def change(self, name, **fields):
        self._call(f"storage/v1/b/shop/o/{quote(name, safe='')}", json.dumps(fields).encode(), "PATCH", "json")

    def get(self, name):
        return self._call(f"download/storage/v1/b/shop/o/{quote(name, safe='')}?alt=media")

    def names(self, prefix):
        listing = json.loads(self._call(f"storage/v1/b/shop/o?prefix={quote(prefix, safe='')}"))
        return sorted(entry["name"] for entry in listing["items"])

    def download(self, prefix, folder):
        for name in self.names(f"{prefix}/"):
            path = folder / name.removeprefix(f"{prefix}/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.get(name))
        return folder

    def python(self, *arguments, status=0, **variables):
        done = python(*arguments, **self.variables | variables)
        assert done.returncode == status, done.stderr
        return done

    def _call(self, page, data=None, method=None, kind="octet-stream"):
        address = f"{self.variables['STORAGE_EMULATOR_HOST']}/{page}"
        request = Request(address, data, {"Content-Type": f"application/{kind}"}, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.read()


@pytest.fixture
def cloud():
    from gcp_storage_emulator.server import create_server

    port = free_port()
    with create_server(HOST, port, in_memory=True, default_bucket="shop"), socket.create_server((HOST, 0)) as trap:
        # A request for any other host would go to this proxy, and no further.
        proxy = f"http://{HOST}:{trap.getsockname()[1]}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "grpc_proxy": proxy, "no_proxy": f"{HOST},localhost"}
        yield Cloud(
            {
                "STORAGE_EMULATOR_HOST": f"http://{HOST}:{port}",
                **proxies,
                **{name.upper(): value for name, value in proxies.items()},
            }
        )
        assert not select.select([trap], [], [], 0)[0], "a client asked for another host"


@dataclass(frozen=True)
class Bucket:
    """`flag` tells a job where the server is."""

    name: str
    flag: str
    client: object

    def put(self, name, data, **fields):
        self.client.put_object(Bucket=self.name, Key=name, Body=data, **fields)
        return self.path(name)

    def path(self, name):
        return f"s3://{self.name}/{name}"

    def names(self, prefix):
        listing = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix)
        return [entry["Key"] for entry in listing.get("Contents", ())]


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(HOST, 0, verbose=False)
    server.start()
    yield f"http://{HOST}:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """A new S3 bucket. A client that missed the flag would find a closed port on loopback, not Amazon."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{free_port()}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setenv("no_proxy", HOST)
    client, name = boto3.client("s3", endpoint_url=s3_server), f"shop-{secrets.token_hex(4)}"
    client.create_bucket(Bucket=name)
    storage.use_options([])
    yield Bucket(name, f"--s3_endpoint_url={s3_server}", client)
    storage.use_options([])
