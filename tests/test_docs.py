"""The manual's examples run, its links resolve, and it leaves nothing out."""

import dataclasses
import re
import sys
import types

import pytest

import worldhost
from environments import ROOT
from public_surface import command_flags
from worldhost.command import find_plugins, load_config

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("worlds/*/README.md")]
TEXT = "\n".join(page.read_text() for page in MANUAL)
FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def named(page):
    return str(page.relative_to(ROOT))


def examples(page):
    text = page.read_text()
    # Padded, so that a traceback gives the line of the page.
    return [
        "\n" * text.count("\n", 0, m.start(2)) + m[2]
        for m in FENCE.finditer(text)
        if m[1] == "python"
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=named)
def test_examples_run(page, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    address = "127.0.0.1:8000"
    served = address
    if any(address in source for source in examples(page)):
        served = serve("projecttracker").url.removeprefix("http://")
    for source in examples(page):
        exec(compile(source.replace(address, served), page, "exec"), vars(module))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_relative_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
        # The manual ships in the wheel, without the rest of the repository.
        assert page not in MANUAL or target.is_relative_to(ROOT / "docs"), link


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text()
    pages = [str(page.relative_to(ROOT / "docs")) for page in MANUAL if page.name != "README.md"]
    assert [page for page in pages if f"({page})" not in index] == []


def test_every_hook_is_documented():
    source = (ROOT / "host/worldhost/plugins/specs.py").read_text()
    hooks = re.findall(r"^def (worldhost_\w+)", source, re.MULTILINE)
    page = (ROOT / "docs/plugins.md").read_text()
    assert hooks and [hook for hook in hooks if f"`{hook}(" not in page] == []


def test_every_command_and_flag_is_documented():
    page = (ROOT / "docs/reference/cli.md").read_text()
    assert [p.name for p in find_plugins("commands") if f"`worldhost {p.name}" not in page] == []
    flags = {flag for flags in command_flags().values() for flag in flags if flag.startswith("--")}
    assert [flag for flag in sorted(flags) if not re.search(rf"{flag}(?![\w-])", TEXT)] == []


def test_every_config_key_is_documented():
    keys = []
    for name, value in load_config():
        if dataclasses.is_dataclass(value):
            keys += [f"{name}.{field.name}" for field in dataclasses.fields(value)]
        elif hasattr(value, "model_dump"):
            keys += [f"{name}.{key}" for key, _ in value]
        else:
            keys.append(name)
    page = (ROOT / "docs/reference/config.md").read_text()
    assert [key for key in keys if f"`{key}`" not in page] == []
    options = [key for p in find_plugins("transports") for key in p.load().options.model_fields]
    assert [key for key in options if f"`{key}" not in TEXT] == []


def test_every_error_and_lint_code_is_documented():
    page = (ROOT / "docs/reference/errors.md").read_text()
    exported = {name: getattr(worldhost, name) for name in worldhost.__all__}
    errors = [n for n, v in exported.items() if isinstance(v, type) and issubclass(v, Exception)]
    assert [name for name in errors if f"`{name}`" not in page] == []
    codes = [rule.code for plugin in find_plugins("lints") for rule in plugin.load()]
    assert [code for code in codes if code not in TEXT] == []
