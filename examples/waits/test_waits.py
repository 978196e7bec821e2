"""Once the package is installed, `pytest` here runs Evenhand's contract suite on it."""

import pytest

from evenhand.extend.contract import Example

EXAMPLE = Example("waits", {"group": "g", "wait": "m", "longest": 1})


@pytest.mark.parametrize("check", EXAMPLE.checks())
def test_the_contract(check):
    check(EXAMPLE)
