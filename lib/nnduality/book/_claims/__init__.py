"""The paper's claims, each defined once, with the criterion that decides it."""

from nnduality.book._claims import (  # noqa: F401  (importing a module registers its claims)
    _algebra,
    _appendices,
    _distributions,
    _energies,
    _learning,
    _occupation,
    _reduction,
)
from nnduality.book._claims._evidence import Evidence, mnist
from nnduality.book._claims._record import CLAIMS, VERDICTS, Claim, Finding

__all__ = ["CLAIMS", "VERDICTS", "Claim", "Evidence", "Finding", "mnist"]
