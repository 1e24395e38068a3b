"""Gather every fault of the inputs, so that one message names them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from nipype_cogmap.errors import InputError

# Past this, the faults have one cause, such as a folder that has moved.
_MOST_SHOWN = 500


class Problems(list[str]):
    """Messages that each name a file, row or term, and the remedy."""

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Record an `InputError` and go on after the block."""
        try:
            yield
        except InputError as error:
            self.append(str(error))

    @property
    def full(self) -> bool:
        """Whether further findings would not be shown, so that a slow search may end."""
        return len(self) >= _MOST_SHOWN

    def stop(self, advice: str = "") -> None:
        """Raise one `InputError` if there is any problem."""
        lines = list(dict.fromkeys(self))
        if not lines:
            return
        if len(lines) > 1:
            title = f"{len(lines)} problems in the inputs:"
            if self.full:
                title = f"At least {len(lines):,} problems in the inputs, of which the first are:"
            lines = [title, *(f"- {line}" for line in lines[:_MOST_SHOWN])]
        raise InputError("\n".join([*lines, advice]).strip())
