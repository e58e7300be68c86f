"""What a claim is, and how a measurement becomes a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nnduality.book._claims._evidence import Evidence

HOLDS = "holds"
CORRECTED = "holds with a correction"
FAILS = "does not hold"
UNTESTABLE = "cannot be tested"
VERDICTS = (HOLDS, CORRECTED, FAILS, UNTESTABLE)

EXACT = 1e-9  # how closely an identity must hold


@dataclass(frozen=True)
class Finding:
    """A measurement, and whether it meets the criterion as stated and as corrected."""

    measured: str
    as_stated: Any  # None if there was nothing to measure; `measured` then says why
    as_corrected: Any = False

    @property
    def verdict(self) -> str:
        if self.as_stated is None:
            return UNTESTABLE
        return HOLDS if self.as_stated else CORRECTED if self.as_corrected else FAILS


@dataclass(frozen=True)
class Claim:
    name: str
    chapter: str
    where: str
    statement: str
    criterion: str
    correction: str
    empirical: bool  # it is about data, and so worth asking of other data
    measure: Callable[[Evidence], Finding]


CLAIMS: dict[str, Claim] = {}

Measure = Callable[[Evidence], Finding]


@dataclass(frozen=True)
class Chapter:
    """Registers the claims that one notebook shows."""

    notebook: str

    def claim(
        self,
        name: str,
        where: str,
        statement: str,
        criterion: str,
        correction: str = "",
        empirical: bool = False,
    ) -> Callable[[Measure], Measure]:
        def register(measure: Measure) -> Measure:
            if name in CLAIMS:
                raise ValueError(f"The claim {name!r} is defined twice.")
            CLAIMS[name] = Claim(
                name, self.notebook, where, statement, criterion, correction, empirical, measure
            )
            return measure

        return register

    def untestable(self, name: str, where: str, statement: str, why: str) -> None:
        self.claim(name, where, statement, "None.")(lambda data: Finding(why, None))


def off_by(residual: float, tolerance: float = EXACT) -> str:
    """Word a residual. Below the tolerance only the bound is given, which every machine shares."""
    if residual <= tolerance:
        return f"equal to within {tolerance:g}"
    return f"off by {residual:.2g}" if residual < float("inf") else "undefined"


def identity(*residuals: float, tolerance: float = EXACT) -> Finding:
    return Finding(off_by(max(residuals), tolerance), max(residuals) <= tolerance)


def repair(printed: float, corrected: float, tolerance: float = EXACT) -> Finding:
    measured = f"as stated, {off_by(printed, tolerance)}; corrected, {off_by(corrected, tolerance)}"
    return Finding(measured, printed <= tolerance, corrected <= tolerance)
