import json

import pytest

from model_stand_in import StandIn


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{vendor}_API_KEY", raising=False)
        monkeypatch.delenv(f"{vendor}_BASE_URL", raising=False)


@pytest.fixture(scope="module")
def endpoint():
    with StandIn() as server:
        yield server


@pytest.fixture
def play(cli, endpoint):
    """Run `eval --model` on a script. The summary gains the command's `stderr`."""

    def run(*script, flags=(), code=0):
        endpoint.play(*script)
        model = "--model", "m", "--base-url", endpoint.url, "--data-dir", "data", "--out", "run"
        ran = cli("eval", "eval_desk:world", "--json", *model, "--scenario", "count", *flags)
        assert ran.code == code, ran.err
        return json.loads(ran.out) | {"stderr": ran.err}

    return run
