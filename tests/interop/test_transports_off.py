"""Each bundled transport can be turned off alone: its routes are gone, and it is not imported."""

import sys

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mcp_server_process import served
from mcp_wire import HEADERS, request_frame

TRANSPORTS = ("openenv", "mcp", "http", "threads", "console")
# The world has to import the part of `worldhost_http` with which it declares its API.
MODULES = {
    "openenv": {"worldhost_openenv"},
    "mcp": {"worldhost_mcp", "mcp"},
    "http": {"worldhost_http.transport"},
    "threads": {"worldhost_threads"},
    "console": {"worldhost_console"},
}
SERVE_THEN_LIST_MODULES = """
import pathlib, sys
from worldhost.command import main
main(sys.argv[1:])
pathlib.Path("modules.txt").write_text(" ".join(sys.modules))
"""


def socket_status(url):
    try:
        with connect("ws" + url.removeprefix("http"), proxy=None, open_timeout=60):
            return 200
    except InvalidStatus as refused:
        return refused.response.status_code


def statuses(url):
    """For each transport, the statuses of its routes; and the addresses that an episode has."""
    with httpx.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True) as web:
        made = web.post("/episodes", json={"fixture": "small_startup"}).json()
        addresses = {key.removesuffix("_url"): made[key] for key in made if key.endswith("_url")}
        agent = next(iter(addresses.values())).rpartition("/")[0]
        listing = {"content": request_frame("tools/list", {}), "headers": HEADERS}
        return addresses.keys(), {
            "openenv": {
                socket_status(f"{url}/ws"),
                web.post("/mcp", json={}).status_code,
                web.get("/schema").status_code,
                web.get("/metadata").status_code,
            },
            "mcp": {web.post(f"{agent}/mcp", **listing).status_code},
            "http": {web.get(f"{agent}/http/v1/issues/ENG-12").status_code},
            "threads": {socket_status(f"{url}/threads")},
            "console": {web.get("/console").status_code},
        }


@pytest.mark.parametrize("off", TRANSPORTS)
def test_one_transport_is_off_and_the_others_work(off, tmp_path):
    (tmp_path / "worldhost.toml").write_text(f"[transports.{off}]\nenabled = false")
    command = [sys.executable, "-c", SERVE_THEN_LIST_MODULES, "serve", "projecttracker"]
    with served(*command, cwd=tmp_path) as url:
        offered, found = statuses(url)
    assert offered == {"mcp", "http"} - {off}
    assert found == {name: {404 if name == off else 200} for name in TRANSPORTS}
    imported = set((tmp_path / "modules.txt").read_text().split())
    assert {name: MODULES[name] & imported for name in TRANSPORTS} == MODULES | {off: set()}
