import sys

import pytest


def ours(name):
    return name.partition(".")[0] in ("seahaven", "seahaven_shop")


@pytest.fixture(autouse=True)
def imports_as_before(monkeypatch, tmp_path):
    """Naming a Seahaven world changes imports for the whole process, so each test undoes it."""
    monkeypatch.setenv("SHOP_FIXTURES", str(tmp_path / "fixtures"))
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    before = {name: sys.modules.pop(name) for name in list(sys.modules) if ours(name)}
    yield
    for name in list(filter(ours, sys.modules)):
        del sys.modules[name]
    sys.modules.update(before)
