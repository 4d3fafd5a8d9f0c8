"""The pytest plugin: a `chain` fixture, its marker, and explanations in the report of a failed test."""

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from blocktimer.devchain.chain import Chain
from blocktimer.primitives.errors import BlocktimerError

__all__ = ["chain"]


def pytest_configure(config: pytest.Config) -> None:
    # The executor raises the recursion limit on purpose, which Hypothesis would report for every example.
    config.addinivalue_line("filterwarnings", "ignore:The recursion limit will not be reset")
    config.addinivalue_line("markers", "chain(**parameters): the parameters of blocktimer's chain fixture")


@pytest.fixture
def chain(request: pytest.FixtureRequest) -> Iterator[Chain]:
    """A new blocktimer chain in memory. Set its parameters with `@pytest.mark.chain(policy="aging")`."""
    problem = ""
    try:
        new = Chain(**_parameters(request))
    except BlocktimerError as error:
        problem = str(error)
    if problem:
        pytest.fail(f"pytest.mark.chain: {problem}", pytrace=False)
    with new:
        yield new


def _parameters(request: pytest.FixtureRequest) -> dict[str, Any]:
    """Of a module's, a class's and a test's markers, the nearest wins. Indirect parameters beat them all."""
    parameters: dict[str, Any] = {}
    for marker in reversed(list(request.node.iter_markers("chain"))):
        if marker.args:
            raise BlocktimerError('it takes only keywords, as in chain(policy="aging")')
        parameters |= marker.kwargs
    indirect = getattr(request, "param", {})
    if not isinstance(indirect, dict):
        raise BlocktimerError('an indirect parameter of chain must be a dict, as in {"policy": "aging"}')
    return parameters | indirect


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown":
        for name, value in (getattr(item, "funcargs", None) or {}).items():
            if isinstance(value, Chain):
                report.sections.append((f"blocktimer: {name}", _review(value)))
    return report


def _review(chain: Chain) -> str:
    # Whatever goes wrong here, the test's own failure must still be reported.
    try:
        return chain.review()
    except Exception as error:
        return f"The chain cannot be read: {error}"
