"""Which results are too deep to send as structured content."""

import mcp_world
from mcp_wire import HttpClient


def test_brackets_in_text_do_not_count_however_large_the_result(serve):
    client = HttpClient(serve(mcp_world.world))
    for text in ('\\"[{' * 200, '[\\\\"' * 70_000):
        value = ["\\", text]
        shallow = client.call("echo", {"value": value, "wraps": 178})
        assert "structuredContent" in shallow
        assert "structuredContent" not in client.call("echo", {"value": value, "wraps": 179})
