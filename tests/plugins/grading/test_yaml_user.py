import pytest

from shop_world import world
from worldhost import WorldBug, expect

FILE = """\
version: 1
defaults:
  user: {ends_on: transfer, tools: [sign]}
scenarios:
  - id: cancel
    user:
      instructions: You want order ${order} cancelled.
      script:
        - Cancel order ${order}.
        - {text: Yes, when: {$matches: ".*(confirm|sure).*"}, agrees: true}
        - text: Signed.
          when: sign
          calls: [{tool: sign, arguments: {id: 1}}]
    variants: {cases: [{order: 2}]}
"""


def test_a_file_gives_a_user(tmp_path):
    (tmp_path / "talk.yaml").write_text(FILE)
    (scenario,) = expect.load_scenarios(tmp_path / "talk.yaml")
    assert (scenario.prompt, scenario.user.ends_on) == ("", ("transfer",))
    with world.instance(scenario=scenario) as instance:
        replies = [instance.call("say", message=m) for m in ("Sign.", "Are you sure?", "Bye")]
        assert replies == ["Signed.", "Yes", "###STOP###"]
        assert instance.messages()[0].text == "Cancel order 2."
        assert len(instance.diff()) == 1


def test_a_mistake_names_its_line(tmp_path):
    (tmp_path / "talk.yaml").write_text(FILE.replace("agrees", "agree"))
    with pytest.raises(WorldBug, match=r":10.*agrees"):
        expect.load_scenarios(tmp_path / "talk.yaml")
