"""From what the native module answers to a value or an exception."""

import json
from typing import Any

from . import errors
from ._failure import TouchlineError

__tracebackhide__ = True

_CLASSES: dict[str, type[TouchlineError]] = {
    getattr(errors, name).reason: getattr(errors, name) for name in errors.__all__
}


class ExpectationError(errors.TimeoutError, AssertionError):
    """A condition did not come true in time."""

    __module__ = "touchline"

    @property
    def expected(self) -> str:
        return self.metadata["expected"]

    @property
    def actual(self) -> str:
        return self.metadata["actual"]

    def _details(self) -> list[str]:
        return [f"Expected: {self.expected}", f"Actual:   {self.actual}"]


def unwrap(outcome: tuple[bool, str]) -> Any:
    succeeded, value = outcome[0], json.loads(outcome[1])
    if succeeded:
        return value
    is_unmet = value["reason"] == "TIMEOUT" and "expected" in value["metadata"]
    kind = ExpectationError if is_unmet else _CLASSES.get(value["reason"], TouchlineError)
    raise kind(value["message"], log=value["log"], input_sent=value["inputSent"], metadata=value["metadata"])
