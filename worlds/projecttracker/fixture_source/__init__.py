"""The source of ProjectTracker's fixtures. `python -m fixture_source` rebuilds them."""

from collections.abc import Callable

from fixture_source import agency, small_startup
from fixture_source.history import History

HISTORIES: dict[str, Callable[[], History]] = {
    "empty": lambda: History("A new workspace: the admin, the team ENG, and nothing else."),
    "small_startup": small_startup.history,
    "agency": agency.history,
}
