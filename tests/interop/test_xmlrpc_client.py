"""The standard library's XML-RPC client, through an episode's `http_url`."""

import xmlrpc.client

import httpx
import pytest

from http_worlds import rpc_world


def test_the_client_gets_results_and_faults(serve):
    running = serve(rpc_world())
    episode = httpx.post(f"{running.url}/episodes", trust_env=False).json()
    with xmlrpc.client.ServerProxy(episode["http_url"], use_builtin_types=True) as proxy:
        assert proxy.notes.add("é & <b>") == {"text": "é & <b>"}
        assert proxy.echo([b"\xff", 1.5]) == [b"\xff", 1.5]
        for ending, code in ("refuse", 403), ("fault", 7), ("crash", -32603):
            with pytest.raises(xmlrpc.client.Fault) as caught:
                proxy.write_then(ending)
            assert caught.value.faultCode == code
        assert proxy.notes.list() == ["é & <b>"]
