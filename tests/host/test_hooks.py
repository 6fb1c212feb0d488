import json
import sys
import types

import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import worldhost
from fake_distributions import add_distribution
from worldhost import OptionError, PluginError, World, hookimpl, hooks, register
from worldhost.lint import Rule
from worldhost.transport import Transport, create_app


class Greetings:
    @hooks.hookspec("greetings")
    def worldhost_greeting(self, who):
        """A greeting."""

    @hooks.hookspec("answers", firstresult=True)
    def worldhost_answer(self, question):
        """The answer, if this plugin knows it."""


def plugin(hook, function, **options):
    return types.SimpleNamespace(**{hook: hookimpl(**options)(function)})


def greeter(word, **options):
    return plugin("worldhost_greeting", lambda who: f"{word} {who}", **options)


@pytest.fixture
def greetings():
    with register(Greetings()):
        yield


def test_a_registered_object_is_a_plugin_of_each_kind_until_the_block_ends(cli):
    world = World("desk", "1", schema="CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT")

    class Desk:
        @hookimpl
        def worldhost_world(self):
            return world

        @hookimpl
        def worldhost_command(self):
            return lambda: print("from the desk")

        @property
        def untouched(self):
            raise AssertionError

    with register(Desk(), name="desk"):
        assert worldhost.load_world("desk") is world
        assert cli("desk").out == "from the desk\n"
        rows = [row for row in json.loads(cli("plugins", "--json").out) if row["name"] == "desk"]
        assert {(row["kind"], row["enabled"]) for row in rows} == {
            ("worlds", True),
            ("commands", True),
        }
    assert cli("desk").code == 2
    with pytest.raises(PluginError, match="no world named 'desk'"):
        worldhost.load_world("desk")


def test_an_inner_block_hides_a_name_and_gives_it_back():
    def offering(value):
        return plugin("worldhost_world", lambda argument=None: (value, argument))

    def loaded():
        return hooks.find_plugin("worlds", "projecttracker").load(argument="generated")

    with register(offering(1), name="projecttracker"):
        with pytest.raises(KeyError), register(offering(2), name="projecttracker"):
            assert loaded() == (2, "generated")
            raise KeyError
        assert loaded() == (1, "generated")
    assert loaded().name == "projecttracker"


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (Greetings, r"register Greetings\(\) instead"),
        (object(), "implements no hook"),
        (plugin("worldhost_wrld", lambda: 1), "Did you mean 'worldhost_world'"),
        (plugin("worldhost_world", lambda name: 1), r"'name'.*worldhost_world\(argument\)"),
        (plugin("worldhost_middleware", lambda: 1, wrapper=True), "not a generator"),
    ],
)
def test_a_mistake_is_named_when_registering_and_leaves_nothing(given, says):
    before = {kind: hooks.find_plugins(kind) for kind in hooks.plugin_kinds()}
    with pytest.raises(PluginError, match=says), register(given, name="x"):
        pass
    assert {kind: hooks.find_plugins(kind) for kind in hooks.plugin_kinds()} == before


def test_a_declared_hook_follows_tryfirst_and_wrappers(greetings):
    def shout():
        return [text.upper() for text in (yield)]

    with (
        register(greeter("first", tryfirst=True), name="a"),
        register(greeter("old"), name="b"),
        register(greeter("new"), name="c"),
    ):
        assert hooks.find_plugin("greetings", "c").load(who="x") == "new x"
        assert hooks.call_hook("greetings", who="x") == ["first x", "new x", "old x"]
        assert [o.plugin.name for o in hooks.gather("greetings", who="x").offers] == ["a", "c", "b"]
        with register(plugin("worldhost_greeting", shout, wrapper=True), name="loud"):
            assert hooks.call_hook("greetings", who="x") == ["FIRST X", "NEW X", "OLD X"]
    assert hooks.call_hook("greetings", who="x") == []


def test_gathering_goes_on_past_a_failure_and_a_service_raises_it(greetings):
    with (
        register(greeter("hi"), name="good"),
        register(plugin("worldhost_greeting", lambda: 1 / 0), name="bad"),
    ):
        gathered = hooks.gather("greetings", who="x")
        assert [offer.value for offer in gathered.offers] == ["hi x"]
        assert [each.name for each in gathered.broken] == ["bad"]
        with pytest.raises(ZeroDivisionError):
            hooks.call_hook("greetings", who="x")


def test_a_service_is_the_first_answer(greetings):
    with (
        register(plugin("worldhost_answer", lambda question: {"a": 1}.get(question)), name="a"),
        register(plugin("worldhost_answer", lambda question: {"b": 2}.get(question)), name="b"),
    ):
        assert [hooks.call_hook("answers", question=q) for q in "abc"] == [1, 2, None]


def test_a_middleware_is_replaced_only_by_tryfirst():
    world = worldhost.load_world("projecttracker")

    def replacing(**options):
        def refuse():
            raise ValueError("the stand-in")

        return register(plugin("worldhost_middleware", lambda: {"trace": refuse}, **options))

    with replacing(), pytest.raises(PluginError, match="both offer a middleware named 'trace'"):
        world.instance(middleware={"trace": {}})
    with replacing(tryfirst=True), pytest.raises(OptionError, match="the stand-in"):
        world.instance(middleware={"trace": {}})
    world.instance(middleware={"trace": {}}).destroy()


def test_lint_rules_can_be_wrapped_and_replaced(cli):
    own = Rule("WH101", "error", "A stand-in.", lambda subject: ())

    def drop_wh102():
        return [[rule for rule in rules if rule.code != "WH102"] for rules in (yield)]

    assert "WH102" in cli("check", "--list").out
    with register(plugin("worldhost_lint_rules", drop_wh102, wrapper=True)):
        listing = cli("check", "--list").out
        assert "WH101" in listing and "WH102" not in listing
    with register(plugin("worldhost_lint_rules", lambda: [own])):
        assert "two rules have the code WH101" in cli("check", "--list").err
    with register(plugin("worldhost_lint_rules", lambda: [own], tryfirst=True)):
        assert "A stand-in." in cli("check", "--list").out


def test_a_registered_transport_is_served():
    def routes(site, options):
        return [Route("/ping", lambda request: PlainTextResponse("pong"))]

    config = {"transports": {"ping": {"enabled": True}}}
    with register(plugin("worldhost_transport", lambda: Transport(routes=routes)), name="ping"):
        app = create_app("projecttracker", config=config)
    assert "/ping" in [route.path for route in app.routes]


def test_distributions_declare_and_implement_a_hook_lazily(cli, tmp_path, monkeypatch):
    declares = """
        from worldhost.hooks import hookspec
        @hookspec("rates", firstresult=True)
        def worldhost_rate(currency): ...
    """
    implements = """
        import worldhost
        @worldhost.hookimpl
        def worldhost_rate(currency): return {"EUR": 2}.get(currency)
    """
    add_distribution(tmp_path, "acme_bank", ["hooks:rates"], declares)
    add_distribution(tmp_path, "acme_euro", ["rates:euro"], implements)
    add_distribution(tmp_path, "acme_yen", ["rates:yen"], "raise ValueError('no yen today')")
    monkeypatch.syspath_prepend(tmp_path)
    assert [each.name for each in hooks.find_plugins("rates")] == ["euro", "yen"]
    assert not {"acme_bank", "acme_euro"} & sys.modules.keys()
    assert hooks.call_hook("rates", currency="EUR") == 2
    with pytest.raises(PluginError, match=r"rate plugin 'yen' of acme_yen.*no yen today"):
        hooks.call_hook("rates", currency="JPY")
    rows = json.loads(cli("plugins", "--json").out)
    assert [row["name"] for row in rows if row["broken"]] == ["yen"]
