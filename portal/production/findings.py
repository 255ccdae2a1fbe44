from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One line of `errata doctor`. It is a problem when it has a fix."""

    subject: str
    observed: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{'PROBLEM' if self.fix else 'ok':<8} {self.subject:<11} {self.observed} {self.fix}".rstrip()


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
