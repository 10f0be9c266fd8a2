"""The public surface only grows. `make lint` holds the proto to the same."""

import pytest
from surface import PARTS, released


@pytest.mark.parametrize("name", PARTS)
def test_nothing_is_lost_and_what_is_new_is_recorded(name, data):
    now, then = set(PARTS[name]()), released(name)
    assert sorted(then - now) == [], "programs rely on these"
    assert sorted(now - then) == [], "if these are to be kept for good, run `make surface`"
