"""Agents and model APIs that someone else's package offers."""

from fake_distributions import add_distribution

AGENT = """
    import worldhost

    async def act(task):
        return 2

    @worldhost.hookimpl
    def worldhost_agent():
        return act
"""
MODEL = """
    import worldhost
    from worldhost.models import Reply

    class Parrot:
        def __init__(self, settings):
            self.settings = settings
        async def ask(self, messages, tools=(), *, seed=None):
            return Reply(self.settings.name)
        def is_paused(self):
            return False
        async def aclose(self):
            pass

    @worldhost.hookimpl
    def worldhost_model():
        return Parrot
"""


def test_an_installed_agent_runs_by_name(evaluate, cli, tmp_path, monkeypatch):
    add_distribution(tmp_path / "site", "acme_agent", ["agents:acme"], AGENT)
    monkeypatch.syspath_prepend(tmp_path / "site")
    summary = evaluate("--agent", "acme", "--scenario", "count", "--in-flight", 2)
    assert (summary["agent"], summary["passed"]) == ("acme", 1)
    assert "Did you mean 'acme'" in cli("eval", "eval_desk:world", "--agent", "acmee").err


def test_an_installed_api_is_chosen_by_name(evaluate, cli, tmp_path, monkeypatch):
    add_distribution(tmp_path / "site", "acme_api", ["models:parrot"], MODEL)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert evaluate("--model", "2", "--api", "parrot", "--scenario", "count")["passed"] == 1
    assert "Did you mean 'chat'" in cli("eval", "eval_desk:world", "--model=m", "--api=caht").err
