import pytest

from worldhost import World, WorldBug, expect

SCHEMA = """
CREATE TABLE pets (name TEXT PRIMARY KEY, age INTEGER) STRICT;
INSERT INTO pets VALUES ('Rex', 3), ('Tib', 9);
"""


def test_a_kind_is_named_by_its_function_and_adds_to_the_defaults():
    kinds = expect.TaskKinds(tags=["pets"], reset={"seed": 4}, limit=1)

    @kinds.add("SELECT * FROM pets", tags=["easy"], reset={"clock_mode": "tick"}, limit=2)
    def ask_age(row, random):
        return {"prompt": f"How old is {row['name']}?", "expectations": [expect.answer(row["age"])]}

    kinds.add("SELECT name || '2' AS name, age FROM pets")(ask_age)
    *both, limited = kinds.scenarios(World("pets", "1", SCHEMA))
    assert {each.id for each in both} == {"ask-age-Rex", "ask-age-Tib"}
    assert both[0].tags == ("ask-age", "pets", "easy")
    assert (both[0].reset, limited.reset) == ({"seed": 4, "clock_mode": "tick"}, {"seed": 4})
    assert limited.origin == (__file__, ask_age.__code__.co_firstlineno)


@pytest.mark.parametrize(
    ("declare", "said"),
    [
        (lambda: expect.TaskKinds(limt=3), "'limt' is not an option.*limit"),
        (lambda: expect.TaskKinds().add("SELECT 1", tags="easy"), "takes a list"),
        (lambda: expect.TaskKinds().add(lambda row, random: None), "needs a query"),
    ],
)
def test_a_mistake_is_refused_where_it_is_made(declare, said):
    with pytest.raises(WorldBug, match=said):
        declare()
