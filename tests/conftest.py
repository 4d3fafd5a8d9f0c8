"""For the whole suite: repeatable Hypothesis runs, a browser, each executor, and no skipped tests in CI."""

import os

import pytest
from hypothesis import HealthCheck, settings

from blocktimer.vm.executors import EXECUTORS
from tests.browser import CHROMIUM, NO_CHROMIUM, headless_chromium
from tests.vm.sandbox.caches import own_cache

__all__ = ["own_cache"]

# The speed of the machine must not decide a result.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
# `pytest --hypothesis-profile explore` looks for new failures.
settings.register_profile("explore", settings.get_profile("repeatable"), derandomize=False, max_examples=2000)
settings.load_profile("repeatable")


# Not for the session: Playwright keeps an event loop running in this thread, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip(NO_CHROMIUM)
    with headless_chromium() as chromium:
        yield chromium


@pytest.fixture(params=EXECUTORS)
def executor(request):
    """Its name. A test that takes this, or a fixture that does, runs once on each."""
    return request.param


def fail_if_skipped_in_ci(report):
    # pytest reports an expected failure as skipped too, but that test did run.
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _path, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure when CI is set. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
