"""The limit on the work that free text may cause. Text that passes it is masked whole."""

# A unit is about a microsecond.
_BASE = 30_000
_PER_TEXT = 40
_BYTES_PER_UNIT = 12


class OverBudget(Exception):  # noqa: N818
    pass


class Budget:
    """Grows with the text that is read, so that no text costs more than a multiple of its length."""

    def __init__(self) -> None:
        self._left = _BASE

    def grant(self, size: int) -> None:
        self._left += _PER_TEXT + size // _BYTES_PER_UNIT

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            self._left = 0
            raise OverBudget
