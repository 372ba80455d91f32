"""A real Caddy, with deploy/Caddyfile, in front of the service."""

import os
import re
import select
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from packaging.version import Version

from app.server import KEEP_ALIVE_SECONDS
from tests.corpus import labels
from tests.servers import Client, free_port, wait_for

CADDYFILE = Path(__file__).parents[2] / "deploy" / "Caddyfile"


@pytest.fixture
def caddy(tmp_path):
    """Starts Caddy before a service and gives a client of it. Only the addresses differ from the deployed file."""
    if not shutil.which("caddy") or Version(subprocess.getoutput("caddy version").split()[0]) < Version("2.11"):
        pytest.skip("Caddy 2.11 is not installed")

    def caddy(site, service, **variables):
        port = free_port()
        addresses = f"admin off\n default_bind 127.0.0.1\n http_port {free_port()}\n https_port {port}"
        config = CADDYFILE.read_text().replace("admin off", addresses)
        # Go sends nothing through a proxy to 127.0.0.1 or "localhost". In capitals, the name is like any other.
        config = re.sub(r"dynamic a api 8000 \{.*?\}", f"to LOCALHOST:{service.base_url.port}", config, flags=re.DOTALL)
        (tmp_path / "Caddyfile").write_text(config)
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "SITE": site, **variables}
        process = running.enter_context(subprocess.Popen(["caddy", "run"], cwd=tmp_path, env=environment))
        running.callback(process.kill)
        host = "localhost" if site == "localhost" else "127.0.0.1"  # As behind Docker's port forwarding.
        client = running.enter_context(Client(f"https://{host}:{port}", service.new_key("admin")))
        client.headers["Host"] = site

        def has_certificate():
            assert process.poll() is None, "Caddy refused its configuration."
            with suppress(httpx.ConnectError):
                return client.get("/health")

        wait_for(has_certificate, what="Caddy")
        return client

    with ExitStack() as running:
        yield caddy


@pytest.mark.parametrize("site", ["localhost", "127.0.0.2"])
def test_labels_arrive_by_name_or_by_an_address_that_is_not_caddys_own(caddy, start, site):
    service = start(trainer=False)
    client = caddy(site, service)
    client.label(labels(3))
    assert client.metrics()["labels"]["total"] == 3


def test_a_proxy_named_in_the_environment_sees_nothing(caddy, start):
    service = start(trainer=False)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        caddy("localhost", service, HTTP_PROXY=url).label(labels(3))
        callers, _, _ = select.select([proxy], [], [], 0)
    assert callers == []


def test_caddy_gives_up_an_idle_connection_before_the_service_does():
    (seconds,) = re.findall(r"^\s*keepalive (\d+)s$", CADDYFILE.read_text(), re.MULTILINE)
    assert int(seconds) < KEEP_ALIVE_SECONDS
