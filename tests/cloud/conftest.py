"""A storage emulator on loopback. Google's clients run only in child processes, which can reach nothing else."""

import json
import select
import socket
from dataclasses import dataclass
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from pipelines.engines.loopback import HOST, free_port
from tests.running import python

TOKEN = "made-up-token"


@dataclass(frozen=True)
class Cloud:
    """The emulator has one bucket, `gs://shop`."""

    variables: dict[str, str]

    def put(self, name, data):
        self._call(f"upload/storage/v1/b/shop/o?uploadType=media&name={quote(name, safe='')}", data)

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

    def _call(self, page, data=None):
        address = f"{self.variables['STORAGE_EMULATOR_HOST']}/{page}"
        request = Request(address, data, {"Content-Type": "application/octet-stream"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.read()


@pytest.fixture
def cloud(tmp_path):
    from gcp_storage_emulator.server import create_server

    # With a token that is still valid, the client has no reason to ask for another.
    credentials = dict.fromkeys(("client_id", "client_secret", "refresh_token"), "made-up")
    credentials |= {"type": "authorized_user", "token": TOKEN, "expiry": "2999-01-01T00:00:00Z"}
    (tmp_path / "credentials.json").write_text(json.dumps(credentials))
    port = free_port()
    with create_server(HOST, port, in_memory=True, default_bucket="shop"), socket.create_server((HOST, 0)) as trap:
        # A request for any other host would go to this proxy, and no further.
        proxy = f"http://{HOST}:{trap.getsockname()[1]}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "grpc_proxy": proxy, "no_proxy": f"{HOST},localhost"}
        yield Cloud(
            {
                "STORAGE_EMULATOR_HOST": f"http://{HOST}:{port}",
                "NO_GCE_CHECK": "true",
                "GOOGLE_CLOUD_PROJECT": "made-up",
                "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "credentials.json"),
                **proxies,
                **{name.upper(): value for name, value in proxies.items()},
            }
        )
        assert not select.select([trap], [], [], 0)[0], "a client asked for another host"
