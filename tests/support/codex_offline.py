"""Run a test where the real Codex binary can reach nothing but loopback. Linux only.

    @offline
    def test_something(request, cli):
        with ScriptedModel(echo) as model, Codex(model).app_server() as url: ...

The decorated test installs Codex, then runs itself again in a new network namespace. Servers that
it starts, with the `serve` fixture for example, are in that namespace too. Set CODEX_BINARY to
use a Codex that is already installed.
"""

import fcntl
import functools
import os
import socket
import struct
import sys

from environments import run

REQUIREMENT = "openai-codex-cli-bin==0.169.0"
_INSIDE = "WORLDHOST_TEST_OFFLINE"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1
_installed = []


def require_loopback_only():
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], f"Codex could reach {interfaces}; decorate the test with @offline"


def raise_loopback():
    require_loopback_only()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _binary(request):
    if given := os.environ.get("CODEX_BINARY"):
        return os.path.abspath(given)
    if not _installed:
        env = request.getfixturevalue("make_env")(REQUIREMENT)
        _installed.extend(env.path.glob("lib/*/site-packages/codex_cli_bin/bin/codex"))
    return str(_installed[0])


def offline(test):
    """The test must take the `request` fixture."""

    @functools.wraps(test)
    def in_namespace(request, **fixtures):
        if os.environ.get(_INSIDE):
            raise_loopback()
            test(request=request, **fixtures)
            return
        variables = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        run(
            *("unshare", "--map-root-user", "--net", sys.executable, "-m", "pytest", "-q"),
            *("-p", "no:cacheprovider", f"--basetemp={request.getfixturevalue('tmp_path')}/inner"),
            request.node.nodeid,
            cwd=request.config.rootpath,
            env=variables | {_INSIDE: "1", "CODEX_BINARY": _binary(request)},
        )

    return in_namespace
