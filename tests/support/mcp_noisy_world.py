"""The world of `mcp_world`, writing to standard output at import and at exit."""

import atexit
import os

from mcp_world import world as world

print("noise at import")
os.write(1, b"noise on descriptor 1 at import")
atexit.register(print, "noise at exit")
atexit.register(os.write, 1, b"noise on descriptor 1 at exit")
