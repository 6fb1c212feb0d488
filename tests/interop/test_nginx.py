"""The manual's nginx config, with TLS and two replicas; and `/metrics`, read as Prometheus does."""

import contextlib
import json
import re
import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
from websockets.sync.client import connect

from environments import ROOT, run
from openenv_lab import PATIENCE, Wire, until
from workers_server import Served, call, mcp_call, start

TOKEN = {"Authorization": "Bearer secret"}


def manuals_config(folder, port, replicas):
    text = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/scaling.md").read_text(), re.DOTALL)[1]
    text = text.replace("listen 443", f"listen 127.0.0.1:{port}")
    text = text.replace("/etc/worldhost", str(folder))
    for written, replica in zip(("127.0.0.1:8001", "127.0.0.1:8002"), replicas, strict=True):
        text = text.replace(written, replica.url.removeprefix("http://"))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    return f"{main} http {{ access_log off; {folders}\n{text}}}"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """The proxy's URL, and a TLS context that trusts it."""
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    assert nginx, "nginx is needed: install it"
    folder = tmp_path_factory.mktemp("nginx")
    make_certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    )
    run(*make_certificate.split(), cwd=folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"https://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:
        replicas = [
            stack.enter_context(
                Served(folder / name, "--public-url", f"{url}/{name}", workers=n, token="secret")
            )
            for name, n in (("one", 1), ("two", 2))
        ]
        (folder / "nginx.conf").write_text(manuals_config(folder, port, replicas))
        command = [nginx, "-p", folder, "-e", folder / "errors", "-c", folder / "nginx.conf"]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.terminate)
        until(lambda: is_listening(port) or process.poll() is not None)
        assert process.poll() is None, (folder / "errors").read_text()
        yield url, ssl.create_default_context(cafile=folder / "cert.pem")


def test_each_address_leads_back_to_its_replica(proxy):
    url, tls = proxy
    settings = {"verify": tls, "trust_env": False, "timeout": PATIENCE}
    replicas = set()
    with httpx.Client(headers=TOKEN, **settings) as harness, httpx.Client(**settings) as agent:
        for _ in range(4):
            made = harness.post(f"{url}/episodes", json={"scenario": "greet"})
            episode, location = made.json(), made.headers["Location"]
            replicas.add(episode["mcp_url"].split("/agent/")[0])
            assert mcp_call(agent, episode, "add", text="hello") == 1
            echoed = agent.get(f"{episode['http_url']}/echo/a%2Fb%20c?").json()
            assert echoed == {"text": "a/b c", "notes": f"{episode['http_url']}/notes"}
            assert agent.get(echoed["notes"]).json() == ["hello"]
            assert harness.post(f"{location}/submit", json={"answer": "Done."}).json()["passed"]
            assert agent.delete(location).status_code == 401
            assert harness.delete(location).is_success
        assert agent.get(f"{url}/two/console", follow_redirects=True).url == f"{url}/two/console/"
    assert replicas == {f"{url}/one", f"{url}/two"}


def test_sockets_pass_through_the_proxy(proxy):
    url, tls = proxy
    address = f"wss{url.removeprefix('https')}/ws?token=secret"
    with connect(address, ssl=tls, proxy=None) as one, connect(address, ssl=tls, proxy=None) as two:
        wires = [Wire(one), Wire(two)]
        for wire in wires:
            wire.reset()
        assert wires[0].result("pid") != wires[1].result("pid")


PARSE = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
families = list(parse(sys.stdin.read()))
print(json.dumps([[f.type, s.name, s.labels, s.value] for f in families for s in f.samples]))
"""


def test_prometheus_parses_the_metrics_of_all_workers(tmp_path, make_env):
    odd_code = 'say "é" \\ {x}'
    with Served(tmp_path, token="secret") as server:
        client = server.http()
        for episode in (start(client), start(client)):
            call(client, episode, "notes")
            body = {"tool": "refuse", "arguments": {"code": odd_code}}
            client.post(f"/episodes/{episode['episode_id']}/calls", json=body)
        text = client.get("/metrics").text
    samples = json.loads(
        make_env("prometheus-client").run("python", "-c", PARSE, input=text).stdout
    )
    for sample in (
        ["gauge", "worldhost_episodes", {}, 2],
        ["gauge", "worldhost_worker_sessions", {"worker": "1"}, 1],
        ["gauge", "worldhost_stuck_tools", {}, 0],
        ["counter", "worldhost_calls_total", {}, 6],
        ["counter", "worldhost_call_errors_total", {"code": odd_code}, 2],
        ["histogram", "worldhost_call_seconds_bucket", {"le": "+Inf"}, 6],
        ["histogram", "worldhost_call_seconds_count", {}, 6],
    ):
        assert sample in samples
    assert "unknown" not in {kind for kind, *_ in samples}
