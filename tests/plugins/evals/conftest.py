import json

import pytest


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def evaluate(cli):
    """Run `eval --json` on the desk world, check its exit code, and return the summary."""

    def run(*arguments, code=0, world="eval_desk:world"):
        ran = cli("eval", world, "--json", *arguments)
        assert ran.code == code, ran.err
        return json.loads(ran.out)

    return run
