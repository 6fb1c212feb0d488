import pickle
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from fake_distributions import add_distribution
from worldhost import ConfigError, PluginError, hookimpl, register
from worldhost.command import find_plugins, load_config

REFERENCE = Path(__file__).parents[2] / "docs/reference/config.md"


class Retry(BaseModel):
    times: int = 1


class Acme(BaseModel):
    size: int = 3
    teams: list[str] | None = None
    api_key: str = ""
    retry: Retry = Retry()


class AcmePlugin:
    @hookimpl
    def worldhost_config(self):
        return Acme


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with register(AcmePlugin(), name="my-acme"):
        yield (tmp_path / "worldhost.toml").write_text


def test_a_table_comes_from_every_source(write, monkeypatch):
    assert load_config().table("my-acme") == Acme()
    write("[my-acme]\nsize = 4\nretry.times = 2\napi_key = 'hush'\n[lints]\ndisable = 'A, B'")
    monkeypatch.setenv("WORLDHOST_MY_ACME__TEAMS", "a, b")
    monkeypatch.setenv("WORLDHOST_MY_ACME", "belongs to a world")
    config = pickle.loads(pickle.dumps(load_config(flags={"my-acme": {"size": 5}})))
    expected = Acme(size=5, teams=["a", "b"], api_key="hush", retry=Retry(times=2))
    assert (config.table("my-acme"), config.lints.disable) == (expected, ["A", "B"])
    assert config.source("my-acme", "teams") == "WORLDHOST_MY_ACME__TEAMS"
    assert "hush" not in repr(config) and not hasattr(config, "other")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[my-acm]", "unknown key 'my-acm'. Did you mean 'my-acme'"),
        ("[my-acme]\nsiz = 1", "unknown key 'my-acme.siz'. Did you mean 'size'"),
        ("[my-acme.retry]\ntime = 1", "unknown key 'my-acme.retry.time'"),
        ("[my-acme]\nsize = 'big'", "my-acme.size is 'big'; it should be a valid integer"),
        ("[my-acme]\nsize = true", "my-acme.size is True; it should be a number"),
        ("[my-acme]\napi_key = 12345", "my-acme.api_key is not valid; it should be a valid string"),
        ("my-acme = 1", r"my-acme is not a table; write \[my-acme\]"),
        ("[lints]\ndisabel = []", "Did you mean 'disable'"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(write, text, says):
    write(text)
    with pytest.raises(ConfigError, match=f"worldhost.toml.*{says}"):
        load_config()


def test_a_distributions_table_is_lazy_and_breaks_only_its_readers(write, tmp_path, monkeypatch):
    source = """
        import pydantic, worldhost
        class Table(pydantic.BaseModel):
            url: str
        @worldhost.hookimpl
        def worldhost_config(): return Table
    """
    add_distribution(tmp_path, "acme_table", ["config:shop"], source)
    add_distribution(tmp_path, "acme_rubble", ["config:rubble"], "raise ValueError('in pieces')")
    monkeypatch.syspath_prepend(tmp_path)
    write("[rubble]\nsize = 1")
    config = load_config()
    assert "acme_table" not in sys.modules
    with pytest.raises(PluginError, match="in pieces"):
        config.table("rubble")
    with pytest.raises(ConfigError, match=r"shop.url is not set; add it under \[shop\]"):
        config.table("shop")
    assert load_config(flags={"shop": {"url": "u"}}).shop.url == "u"


def test_every_key_of_a_bundled_table_is_documented():
    keys = [f"{p.name}.{key}" for p in find_plugins("config") for key in p.load().model_fields]
    assert keys and [key for key in keys if f"`{key}`" not in REFERENCE.read_text()] == []
