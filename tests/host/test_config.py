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


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("```toml\nworlds = []", "line 1.*remove the ``` lines"),
        ("worlds =\xa0[]", "no-break"),
        ("worlds = [\u201ca\u201d]", "curly quotes"),
        ('server.data_dir = "C:\\Users"', "single quotes"),
        ("server.record = False", "lower case"),
        ("worlds: []", "key = value"),
        ("server.host = localhost", "put text in quotes"),
        ("[server]\n[server]", "each table and key once"),
        ("[server]\nworlds = ['a']", "above the first table"),
        ("middleware = ['trace']", r"write \[middleware.NAME\]"),
        ("[transports]\nmcp = false", r"write \[transports.mcp\]"),
        ("[transports.acme]\nenable = true", "Did you mean 'enabled'"),
        ("[reset]\nfixtur = 'a'", "Did you mean 'fixture'"),
        ("[reset]\nseed = 1.5", "reset.seed is 1.5"),
        ("[reset]\nnow = 2026-06-01", "reset.now: '2026-06-01' is not a time with a zone"),
        ("[reset]\nclock_mode = 'fix'", "reset.clock_mode is 'fix'; use one of fixed"),
        ("tool = 1", r"no \[tool.worldhost\]"),
    ],
)
def test_a_slip_of_typing_is_named_with_its_own_fix(folder, text, says):
    (folder / "worldhost.toml").write_text(text)
    with pytest.raises(ConfigError, match=f"worldhost.toml.*{says}"):
        load_config().enabled_transports()


@pytest.mark.parametrize("table", ["worldhost", "tool.world-host", "tool.WorldHost"])
def test_a_misnamed_table_of_pyproject_is_not_passed_over(folder, table):
    (folder / "pyproject.toml").write_text(f"[{table}.server]\nport = 1")
    with pytest.raises(ConfigError, match=r"write \[tool.worldhost\]"):
        load_config()


def test_reset_options_keep_their_types(folder, monkeypatch):
    (folder / "worldhost.toml").write_bytes(b'[reset]\rseed = "7"\rnow = 2026-06-01T09:00:00Z\r')
    monkeypatch.setenv("WORLDHOST_RESET__FIXTURE", "2026")
    assert load_config().reset == {"seed": 7, "now": "2026-06-01T09:00:00+00:00", "fixture": "2026"}
