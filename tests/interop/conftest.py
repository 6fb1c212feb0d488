import importlib
import shutil

import pytest

from console_tab import Tab
from environments import ROOT, Environments

TORCH = "torch==2.13.0"
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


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


@pytest.fixture(scope="session")
def training_env(make_env, wheel):
    """worldhost with TRL and PyTorch, which are too large to install twice."""
    env = make_env("pip")
    # pip follows its configuration to a CPU build. uv would fetch several GB of CUDA.
    env.run("python", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", TORCH)
    env.install(wheel, TORCH, "trl==1.20.0", "transformers==5.27.1")
    return env


@pytest.fixture(scope="session")
def playwright(make_env):
    """Installed in an environment of its own, made with this Python so that it imports here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(make_env("playwright").path.glob("lib/*/site-packages")))
        module = importlib.import_module("playwright.sync_api")
    module.expect.set_options(timeout=20_000)
    return module


@pytest.fixture(scope="module")
def browser(playwright):
    """One for each file: while Playwright runs, no other test could start an event loop."""
    program = shutil.which("chromium")
    assert program, "Chromium is needed: put `chromium` on PATH"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def tab(browser, playwright, serve):
    """Any error in the browser's own console fails the test."""
    # It asks for `serve` so that the page is closed before the servers are.
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        made = Tab(context.new_page(), playwright.expect)
        yield made
    assert made.errors == []
