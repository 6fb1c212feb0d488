"""Arguments that are within the size limit, and would be costly to describe."""

import pytest

import worldhost

world = worldhost.World("tags", "1.0.0", "CREATE TABLE tags (id INTEGER PRIMARY KEY) STRICT;")


@world.tool
def tag(ctx, names: list[str]) -> int:
    """Count the names."""
    return len(names)


def violations(**arguments):
    with world.instance() as instance, pytest.raises(worldhost.ArgumentError) as refusal:
        instance.call("tag", **arguments)
    return [each["path"] for each in refusal.value.violations]


def test_a_long_list_is_checked_up_to_its_first_wrong_item():
    assert violations(names=[0, "fine", 0]) == ["names.0", "names.2"]
    assert violations(names=["fine", *[0] * 10_000]) == ["names.1"]


def test_a_flood_of_unknown_arguments_is_only_counted(monkeypatch):
    monkeypatch.setattr("worldhost.world.arguments._MOST_DESCRIBED", 2)
    assert violations(names=[], a=0, b=0) == ["a", "b"]
    assert violations(names=[], a=0, b=0, c=0) == [""]
