import os
from pathlib import Path

from public_surface import surface

SNAPSHOT = Path(__file__).with_name("public_api.txt")


def test_the_public_api_is_what_was_promised():
    if os.environ.get("UPDATE_SNAPSHOT"):
        SNAPSHOT.write_text("\n".join(surface()) + "\n")
    assert surface() == SNAPSHOT.read_text().splitlines()
