import pytest

from worldhost import ConfigError, get_limits
from worldhost.command import load_config


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_flags_beat_variables_which_beat_the_file(folder, monkeypatch):
    (folder / "pyproject.toml").write_text("[tool.worldhost.server]\nport = 1")
    assert load_config().server.port == 1
    (folder / "worldhost.toml").write_text("[server]\nport = 2\nmax_episodes = 9")
    assert load_config().server.port == 2
    (folder / "other.toml").write_text("server.port = 3")
    assert load_config("other.toml").server.port == 3
    monkeypatch.setenv("WORLDHOST_SERVER__PORT", "4")
    monkeypatch.setenv("WORLDHOST_RETAIL_DATA", "belongs to a world")
    assert load_config().server.port == 4
    server = load_config(flags={"server": {"port": 5, "host": None}}).server
    assert (server.port, server.host, server.max_episodes) == (5, "127.0.0.1", 9)


def test_variables_reach_lists_limits_and_transports(monkeypatch):
    monkeypatch.setenv("WORLDHOST_WORLDS", "a, b")
    monkeypatch.setenv("WORLDHOST_LIMITS__SQL_ROWS", "7")
    monkeypatch.setenv("WORLDHOST_TRANSPORTS__MCP__ENABLED", "false")
    monkeypatch.setenv("WORLDHOST_SERVER__TOKEN", "12345")
    config = load_config()
    assert (config.worlds, get_limits().sql_rows, config.server.token) == (["a", "b"], 7, "12345")
    assert config.enabled_transports() == ["openenv", "http", "threads", "console"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[server]\nprot = 1", "unknown key 'server.prot'. Did you mean 'port'"),
        ("port = 1", r"Put it under \[server\]"),
        (
            "[server]\nport = 70000",
            "server.port is 70000; it should be less than or equal to 65535",
        ),
        ("[server]\nport = true", "server.port is True; it should be a number"),
        ("[limits]\nsql_rows = 0", "limits.sql_rows is 0; it must be above 0"),
        ("[limits]\nsql_rows = true", "limits.sql_rows is True"),
        ("[limits]\nsql_row = 1", "Did you mean 'sql_rows'"),
        ("[transports.mcp]\nenabled = 'maybe'", "transports.mcp.enabled is 'maybe'"),
        ("[server\n", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(folder, text, says):
    (folder / "worldhost.toml").write_text(text)
    with pytest.raises(ConfigError, match=f"worldhost.toml.*{says}"):
        load_config().enabled_transports()


def test_a_bad_variable_is_named_and_a_bad_token_is_not_shown(monkeypatch):
    monkeypatch.setenv("WORLDHOST_SERVER__TOKEN", "top secret")
    with pytest.raises(ConfigError, match="WORLDHOST_SERVER__TOKEN") as raised:
        load_config()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(folder, encoding):
    (folder / "worldhost.toml").write_text("[server]\r\nport = 2\r\n", encoding=encoding)
    assert load_config().server.port == 2


def test_middleware_keeps_its_order_and_data_dir_is_beside_the_file(folder):
    (folder / "etc").mkdir()
    text = "[middleware.trace]\n[middleware.call_budget]\ncalls = 1\n[server]\ndata_dir = 'runs'"
    (folder / "etc/a.toml").write_text(text)
    config = load_config(folder / "etc/a.toml")
    assert list(config.middleware.items()) == [("trace", {}), ("call_budget", {"calls": 1})]
    assert config.server.data_dir == folder / "etc/runs"
