"""Measure claims and show the verdicts: as cards in a chapter, and as the scorecard's tables."""

from collections import Counter
from collections.abc import Mapping
from html import escape

from IPython.display import HTML, display

from nnduality.book._claims import CLAIMS, VERDICTS, Claim, Evidence, Finding, mnist
from nnduality.book._display import Markup, table_html

_KINDS = dict(zip(VERDICTS, ["holds", "corrected", "fails", "untestable"]))
_PLURALS = dict(
    zip(VERDICTS, ["claims hold", "hold with a correction", "do not hold", VERDICTS[3]])
)
_MARKS = dict(zip(VERDICTS, "✓≈✗?"))


def _badge(verdict: str, short: bool = False) -> Markup:
    text = _MARKS[verdict] if short else f"{_MARKS[verdict]} {verdict}"
    return Markup(f'<b class="verdict {_KINDS[verdict]}" title="{verdict}">{text}</b>')


def _criterion(claim: Claim, finding: Finding) -> str:
    needed = claim.correction and not finding.as_stated
    correction = f" <i>Correction:</i> {escape(claim.correction)}" if needed else ""
    return escape(claim.criterion) + correction


def _link(claim: Claim, text: str, folder: str = "") -> str:
    return f'<a href="{folder}{claim.chapter}.ipynb#claim-{claim.name}">{escape(text)}</a>'


def check(*names: str) -> None:
    """Measure the named claims on MNIST, and show each with its criterion and verdict."""
    cards = []
    for name in names:
        claim = CLAIMS[name]
        finding = claim.measure(mnist())
        details = f"<i>Why:</i> {escape(finding.measured)}"
        if finding.as_stated is not None:
            details = f"<i>Test:</i> {_criterion(claim, finding)}<br>"
            details += f"<i>Measured:</i> {escape(finding.measured)}."
        cards.append(
            f'<div class="claim {_KINDS[finding.verdict]}" id="claim-{name}">'
            f"<p>{_badge(finding.verdict)} {escape(claim.statement)} "
            f"<small>[{escape(claim.where)}]</small></p><p>{details}</p></div>"
        )
    display(HTML("\n".join(cards)))


def measure_all(data: Evidence, empirical_only: bool = False) -> dict[str, Finding]:
    """Every claim's finding on ``data``, in the order of the chapters."""
    claims = sorted(CLAIMS.values(), key=lambda claim: claim.chapter)
    return {c.name: c.measure(data) for c in claims if c.empirical or not empirical_only}


def show_tally(findings: Mapping[str, Finding]) -> None:
    counts = Counter(finding.verdict for finding in findings.values())
    tiles = "".join(
        f'<div class="{_KINDS[verdict]}"><b>{counts[verdict]}</b> {_PLURALS[verdict]}</div>'
        for verdict in VERDICTS
    )
    display(HTML(f'<div class="tally" id="tally">{tiles}</div>'))


def show_scorecard(findings: Mapping[str, Finding], chapters: str) -> None:
    """The rows for some chapters, such as ``"01 02 03"``."""
    rows = []
    for name, finding in findings.items():
        claim = CLAIMS[name]
        if claim.chapter.split("-")[0] in chapters.split():
            said = Markup(f"{escape(claim.statement)} [{_link(claim, claim.where)}]")
            rows.append((
                said,
                Markup(_criterion(claim, finding)),
                finding.measured,
                _badge(finding.verdict),
            ))
    header = ["claim, and where", "criterion", "measured", "verdict"]
    display(HTML(table_html(header, rows, "scorecard")))


def show_grid(columns: Mapping[str, Mapping[str, Finding]], names: list[str]) -> None:
    """Claims against data sets, for a page one folder below the chapters."""
    rows = [
        [Markup(_link(CLAIMS[name], CLAIMS[name].statement, "../"))]
        + [_badge(findings[name].verdict, short=True) for findings in columns.values()]
        for name in names
    ]
    display(HTML(table_html(["claim", *columns], rows, "grid")))
