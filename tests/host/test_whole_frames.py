"""However a client's frames are cut into reads, the server sees the same messages."""

import asyncio
import random

import uvicorn
from uvicorn.server import ServerState
from websockets.frames import Frame, Opcode

from worldhost.server.sockets import WebSockets

UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: YmVuY2htYXJrLWNsaWVudA==\r\n\r\n"
)


class Wire(asyncio.Transport):
    def __init__(self):
        super().__init__()
        self.sent = bytearray()
        self.write = self.sent.extend
        self.pause_reading = self.resume_reading = self.close = lambda: None
        self.is_closing = self.can_write_eof = lambda: False


async def echo(scope, receive, send):
    await receive()
    await send({"type": "websocket.accept"})
    while (message := await receive())["type"] == "websocket.receive":
        await send({"type": "websocket.send", "text": message.get("text", "binary")})


async def replies_to(reads):
    config = uvicorn.Config(echo, log_config=None, ws_ping_interval=None, ws_max_size=80_000)
    protocol, wire = WebSockets(config, ServerState(), {}), Wire()
    protocol.connection_made(wire)
    for data in (UPGRADE, *reads):
        protocol.data_received(data)
        await asyncio.sleep(0)
    return bytes(wire.sent).partition(b"\r\n\r\n")[2]


def frame(data, opcode=Opcode.TEXT, fin=True, mask=True):
    return Frame(opcode, data, fin).serialize(mask=mask)


def test_texts_of_each_length_come_back_whole_however_they_are_cut():
    texts = [b"x" * size for size in (0, 1, 125, 126, 65_535, 65_536)] + ["é€".encode()]
    rng = random.Random(1)
    for _ in range(40):
        sent, reads = rng.choices(texts, k=4), []
        for data in map(frame, sent):
            cut = rng.choice([0, 0, 1, 3, 7, 200])
            reads += filter(None, (data[:cut], data[cut:]))
        if rng.random() < 0.3:
            reads[1:3] = [reads[1] + reads[2]]
        assert asyncio.run(replies_to(reads)) == b"".join(frame(t, mask=False) for t in sent)


def test_a_payload_that_looks_like_a_frame_is_not_taken_for_one():
    inner = frame(b"inner")
    header = bytes([0x82, 0x80 | len(inner), 0, 0, 0, 0])
    assert asyncio.run(replies_to([header, inner])) == frame(b"binary", mask=False)


def test_frames_that_break_the_protocol_close_the_socket():
    for reads, code in (
        ([frame(b"a", mask=False)], 1002),
        ([frame(b"a", fin=False), frame(b"b")], 1002),
        ([frame(b"\xff")], 1007),
        ([frame(b"a" * 80_001)], 1009),
    ):
        reply = asyncio.run(replies_to(reads))
        assert (reply[0], int.from_bytes(reply[2:4])) == (0x88, code)
