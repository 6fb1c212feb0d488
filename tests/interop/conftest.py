import pytest

from environments import ROOT, Environments


@pytest.fixture(scope="session")
def environments(tmp_path_factory):
    return Environments(tmp_path_factory.mktemp("environments"))


@pytest.fixture(scope="session")
def wheel(environments):
    """The project's wheel, built once."""
    return environments.build_wheel(ROOT)


@pytest.fixture(scope="session")
def make_env(environments):
    """`make_env(wheel, "openenv==0.10.0", python="3.14")` gives a new `environments.Env`."""
    return environments.make
