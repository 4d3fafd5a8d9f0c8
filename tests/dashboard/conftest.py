"""One node for each module. Each test gets a fresh tab, and the chain as it was built."""

from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, BrowserContext, expect

from blocktimer.node import Client
from tests.dashboard.harness import served
from tests.dashboard.tab import Tab
from tests.dashboard.world import World, build_world

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def world(browser: Browser, tmp_path_factory: pytest.TempPathFactory) -> World:
    return build_world(tmp_path_factory.mktemp("dashboard"))


@pytest.fixture(scope="module")
def url(world: World) -> Iterator[str]:
    with served(world.data) as address:
        yield address


@pytest.fixture
def node(url: str) -> Iterator[Client]:
    with Client(url) as client:
        mark = client.snapshot()
        yield client
        client.revert(mark)


@pytest.fixture(scope="module")
def context(browser: Browser) -> Iterator[BrowserContext]:
    with browser.new_context() as shared:
        yield shared


@pytest.fixture
def tab(context: BrowserContext, url: str, node: Client) -> Iterator[Tab]:
    """Whatever the test, its tab must log no error, open no dialog, and ask nothing of another origin."""
    with context.new_page() as page:
        opened = Tab(page, url)
        yield opened
        opened.check_conduct()
