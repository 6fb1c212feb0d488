"""Arguments that are within the size limit, and would be costly to describe."""

import pytest

import worldhost

world = worldhost.World("tags", "1.0.0", "CREATE TABLE tags (id INTEGER PRIMARY KEY) STRICT;")


@world.tool
def tag(ctx, names: list[str]) -> int:
    """Count the names."""
    return len(names)


def test_a_flood_of_violations_is_counted_and_a_few_are_listed():
    with world.instance() as instance:
        with pytest.raises(worldhost.ArgumentError, match="100001 values do not fit the schema"):
            instance.call("tag", names=[0] * 100_001)
        with pytest.raises(worldhost.ArgumentError) as few:
            instance.call("tag", names=[0, "fine", 0])
    assert [each["path"] for each in few.value.violations] == ["names.0", "names.2"]
