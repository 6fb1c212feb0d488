import json

import pytest

from worldhost import is_deeper_than
from worldhost.jsonrpc import PARSE_ERROR, RpcError, error_reply, parse_frame, result_frame
from worldhost.transport import dump_json


@pytest.mark.parametrize("frame", ["", "{", b"\xff"])
def test_a_frame_that_is_not_json_is_a_parse_error(frame):
    with pytest.raises(RpcError) as raised:
        parse_frame(frame)
    assert error_reply(None, raised.value)["error"]["code"] == PARSE_ERROR


def test_replies_encode_even_when_they_repeat_a_clients_broken_text():
    reply = json.loads(dump_json(error_reply("\ud800", RpcError("no \ud800", data=[1]))))
    error = {"code": -32600, "message": "no \\ud800", "data": [1]}
    assert reply == {"jsonrpc": "2.0", "id": "\\ud800", "error": error}
    assert json.loads(result_frame('a"', b"[1]")) == {"jsonrpc": "2.0", "id": 'a"', "result": [1]}


def test_depth_counts_levels_of_values():
    value = {"a": [1], "b": []}
    assert [is_deeper_than(value, levels) for levels in (2, 3)] == [True, False]
