"""The fixture `fernway`: twelve weeks at an invented firm that leases e-bikes to employers."""

from hashlib import sha256
from pathlib import Path

from worldhost import Ctx
from worldhost_teamchat.app import world

NOW = "2026-06-01T09:00:00.000Z"


def _sources_hash() -> str:
    folder = Path(__file__).parent
    sources = [*folder.glob("*.py"), *folder.glob("*.yaml"), *folder.parent.glob("*.py")]
    return sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()


@world.fixture_on_demand(
    "fernway", description="Twelve weeks of a small firm's chat.", now=NOW, cache_key=_sources_hash
)
def fernway(ctx: Ctx) -> None:
    # Imported here, because most processes find the fixture built already.
    from worldhost_teamchat.fernway.stories import write_history
    from worldhost_teamchat.fernway.workspace import Workspace

    write_history(Workspace(ctx))
