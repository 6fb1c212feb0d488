import json
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

import worldhost
from environments import ROOT
from fake_distributions import add_distribution
from worldhost.command import find_plugins


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_version_imports_no_plugin_and_no_heavy_library():
    script = "from worldhost.cli.main import main; main(['--version'])"
    loaded = modules_after(script)
    assert worldhost.__version__ in loaded
    assert not [m for m in loaded if m.startswith(("pydantic", "starlette", "worldhost_", "apsw"))]


def test_serving_one_world_imports_no_other_and_no_protocol_library(tmp_path):
    script = "from worldhost.transport import create_app\ncreate_app('projecttracker')"
    assert not modules_after(script) & {"worldhost_company", "worldhost_seahaven", "mcp", "openenv"}


def test_the_plugins_folder_shadows_nothing():
    plugins = ROOT / "plugins"
    assert [*plugins.glob("__init__.py"), *plugins.glob("*/__init__.py")] == []
    assert str(plugins) not in sys.path


def test_tools_and_call(cli):
    assert "get_issue(key)" in cli("tools", "projecttracker").out
    assert json.loads(cli("tools", "--world", "projecttracker", "--json").out)[0]["input_schema"]
    words = ["call", "projecttracker", "update_issue", "key=ENG-12", "--fixture", "small_startup"]
    assert '-> "007"' in cli(*words, "title=007").out
    changes = json.loads(cli(*words, "title=\x1b[2J", "--json").out)["changes"]
    assert [each["after"]["title"] for each in changes if each["table"] == "issues"] == ["\x1b[2J"]
    assert "\x1b" not in cli(*words, "title=\x1b[2J").out


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        ("tools projectracker", 1, "Did you mean 'projecttracker'"),
        ("tools nowhere:world", 1, "--world"),
        ("tools json:world", 1, "has no 'world'"),
        ("tools json:dumps", 1, "not a World"),
        ("tools ./notes.py", 1, "module:attribute"),
        ("tools projecttracker/agency", 1, "nothing after a slash"),
        ("call projecttracker get_issue key=ENG-12", 1, "--fixture"),
        ("call projecttracker whoami --fixture smal_startup", 1, "Did you mean 'small_startup'"),
        ("call projecttracker whoami --reset-options [", 1, "--reset-options"),
        ("serve projecttracker --enable mpc", 1, "no transport named 'mpc'"),
        ("serve projecttracker --fixture none", 1, "has no fixture 'none'"),
        ("serve projecttracker --tag none", 1, "Tags:"),
        ("serv", 2, "Did you mean 'serve'"),
    ],
)
def test_a_failure_is_one_line_with_the_fix(cli, words, code, says):
    ran = cli(*words.split())
    assert (ran.code, ran.err.count("\n")) == (code, 1)
    assert says in ran.err


def test_a_world_that_raises_is_reported_at_its_line(cli, tmp_path, monkeypatch):
    (tmp_path / "raises_at_import.py").write_text("import json\n\njson.loads('{')\n")
    monkeypatch.syspath_prepend(tmp_path)
    ran = cli("tools", "raises_at_import:world")
    assert ran.code == 1 and "raises_at_import.py:3" in ran.err and "Traceback" not in ran.err
    assert "Traceback" in cli("tools", "raises_at_import:world", "--debug").err


def test_a_broken_plugin_breaks_nothing_until_it_is_asked_for(cli, tmp_path, monkeypatch):
    kinds = [f"{kind}:faulty" for kind in ("worlds", "middleware", "transports", "commands")]
    add_distribution(tmp_path, "faulty_plugin", kinds, "\n\nraise RuntimeError('no')")
    monkeypatch.syspath_prepend(tmp_path)
    call = ["call", "projecttracker", "whoami", "--reset-options"]
    assert cli("--help").code == cli(*call, '{"middleware": ["lenient_arguments"]}').code == 0
    listed = [each for each in json.loads(cli("plugins", "--json").out) if each["broken"]]
    assert [(each["name"], each["enabled"]) for each in listed] == [("faulty", False)] * 4
    for words in (
        ["tools", "faulty"],
        ["faulty"],
        ["serve", "projecttracker", "--enable", "faulty"],
        [*call, '{"middleware": ["faulty"]}'],
    ):
        ran = cli(*words)
        assert (ran.code, ran.err.count("\n")) == (1, 1)
        assert "faulty_plugin 1.0" in ran.err and "faulty_plugin.py:1" in ran.err


def test_two_plugins_with_one_name_are_an_error_that_names_both(cli, tmp_path, monkeypatch):
    add_distribution(tmp_path, "rival", ["worlds:projecttracker"], "")
    monkeypatch.syspath_prepend(tmp_path)
    assert "worldhost and rival both offer" in cli("tools", "projecttracker").err


@pytest.mark.parametrize("command", [plugin.name for plugin in find_plugins("commands")])
def test_every_commands_help_has_an_example(cli, command):
    assert "Example" in cli(command, "--help").out


def test_a_taken_port_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        ran = cli("serve", "projecttracker", "--port", holder.getsockname()[1])
    assert ran.code == 1 and "is taken" in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_serve_announces_itself_and_a_signal_ends_it_cleanly(number, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "worldhost", "serve", "projecttracker", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert httpx.post(f"{url}/episodes", json={"fixture": "agency"}).status_code == 201
        finally:
            server.send_signal(number)
        out, err = server.stdout.read(), server.stderr.read()
    assert (server.returncode, err, list(tmp_path.iterdir())) == (0, "", [])
    assert url.startswith("http://127.0.0.1:") and "openenv" in out and "Client" in out


def test_help_lists_commands_in_order_with_whole_summaries(cli):
    listing = cli("--help").out.partition("Commands:")[2]
    assert re.findall(r"(?m)^  (\S+)", listing) == [each.name for each in find_plugins("commands")]
    assert "..." not in listing + cli("help", "fixture").out.split("Commands:")[1]


def test_call_reads_values_by_type_and_keeps_its_json_clean(cli, tmp_path, monkeypatch):
    source = """
        import enum, worldhost
        print("importing")
        world = worldhost.World("noisy", "1", "")
        Floor = enum.StrEnum("Floor", {"FIRST": "1"})

        @world.tool
        def echo(ctx, floor: Floor, word: str | int, note: str | None) -> list:
            print("calling")
            return [floor, word, note]
        """
    add_distribution(tmp_path, "noisy_world", [], source)
    monkeypatch.syspath_prepend(tmp_path)
    ran = cli("call", "noisy_world:world", "echo", "floor=1", "word=null", "note=null", "--json")
    assert json.loads(ran.out)["result"] == ["1", "null", None]


def test_mistakes_in_a_call(cli):
    assert cli("call", "projecttracker").code == 2
    assert "twice" in cli("call", "projecttracker", "get_issue", "key=A", "key=B").err
    assert "--fixture" not in cli("call", "projecttracker", "list_issues", "limit=many").err


def test_a_plugin_whose_hook_is_missing_or_wrong_is_listed_as_broken(cli, tmp_path, monkeypatch):
    source = "import worldhost\n@worldhost.hookimpl\ndef worldhost_middleware(): return 5"
    add_distribution(tmp_path, "hollow", ["worlds:hollow", "middleware:hollow"], source)
    monkeypatch.syspath_prepend(tmp_path)
    world, middleware = filter(
        None, (p["broken"] for p in json.loads(cli("plugins", "--json").out))
    )
    assert "define worldhost_world()" in world and "a dict of factories" in middleware
