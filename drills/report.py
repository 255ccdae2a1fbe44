from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    promise: str
    held: bool
    observed: str

    def __str__(self) -> str:
        return f"{'ok' if self.held else 'BROKEN':<7} {self.promise}: {self.observed}"


class CannotRunError(Exception):
    """This machine lacks something that the drill needs."""
