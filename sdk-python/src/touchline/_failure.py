"""What all of Touchline's errors share."""

from collections.abc import Mapping, Sequence
from typing import ClassVar


class TouchlineError(Exception):
    """A failed call. Each reason has its subclass."""

    reason: ClassVar[str] = "UNSPECIFIED"

    def __init__(
        self,
        message: str,
        *,
        log: Sequence[str] = (),
        input_sent: bool = False,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.log = list(log)
        """What was waited for, oldest first."""
        self.input_sent = input_sent
        """Whether the UI may have acted on input. If not, the call is safe to repeat."""
        self.metadata = dict(metadata or {})

    def __str__(self) -> str:
        steps = [f"  - {step}" for step in self.log if not self.message.startswith(step)]
        return "\n".join([self.message, *self._details(), *(["While waiting:", *steps] if steps else [])])

    def _details(self) -> list[str]:
        return []
