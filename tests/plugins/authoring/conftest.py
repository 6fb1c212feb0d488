import pytest

from authoring_shop import Shop


@pytest.fixture
def shop(cli, tmp_path, monkeypatch):
    return Shop(cli, tmp_path, monkeypatch)
