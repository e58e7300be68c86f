"""The paper's nine schematic figures, drawn from its text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

_BLUE, _ORANGE, _GREEN, _GREY = "#d6e8f5", "#fbe0cc", "#d2efe4", "#f3f3f3"
_O, _OP, _RN, _RP = r"\mathrm{𝕆}", r"\mathrm{𝕆}'", r"\mathrm{ℝ}^N", r"\mathrm{ℝ}^P"

Point = tuple[float, float]


def diagram(number: int) -> None:
    """Draw Figure 1, 2, 11, 12, 30, 31, 32, 33 or 40."""
    if number not in _DIAGRAMS:
        raise ValueError(f"Figure {number} is not a diagram. Choose from {list(_DIAGRAMS)}.")
    height, draw = _DIAGRAMS[number]
    _, ax = plt.subplots(figsize=(7, height / 2))
    ax.set(xlim=(0, 14), ylim=(0, height), aspect="equal")
    ax.axis("off")
    draw(ax)


def _text(ax: Axes, x: float, y: float, text: str, size: float = 11, **style: Any) -> None:
    size += 1 if text.startswith("$") and text.endswith("$") and "\n" not in text else 0
    ax.text(x, y, text, ha="center", va="center", fontsize=size, **style)


def _box(ax: Axes, x: float, y: float, w: float, h: float, colour: str, text: str = "") -> None:
    """A rounded box centred on (x, y)."""
    corner, shape = (x - w / 2, y - h / 2), "round,pad=0,rounding_size=0.2"
    ax.add_patch(FancyBboxPatch(corner, w, h, shape, facecolor=colour, edgecolor="#555"))
    _text(ax, x, y, text)


def _arrow(ax: Axes, start: Point, end: Point, bend: float = 0, heads: str = "-|>") -> None:
    style = {"arrowstyle": heads, "color": "#222", "connectionstyle": f"arc3,rad={bend}"}
    ax.annotate("", end, start, arrowprops=style | {"linewidth": 1.4, "mutation_scale": 14})


def _hierarchy(ax: Axes) -> None:
    sides = [(3.2, _RN, _OP, "observations", _BLUE), (10.8, _RP, _O, "observables", _ORANGE)]
    for x, ambient, space, noun, colour in sides:
        _box(ax, x, 3.3, 6.2, 6.3, _GREY)
        _text(ax, x, 5.8, f"${ambient}$: all {noun}", 12)
        _box(ax, x, 2.8, 5.4, 4.6, colour)
        _text(ax, x, 4.35, f"${space}$: training {noun},\nof dimension $M$")
        lines = "$P$ rows" if noun == "observations" else "$N$ columns"
        _box(ax, x, 2.9, 4.7, 1.2, "white", f"visible: the {lines} of $X$")
        _box(ax, x, 1.4, 4.7, 1.2, "white", "hidden: all other blends")
    _arrow(ax, (5.9, 2.8), (8.1, 2.8), heads="<|-|>")
    _text(ax, 7, 3.3, r"$\cong$", 15)


def _mappings(ax: Axes) -> None:
    sides = [
        (3.4, _RN, _RP, _O, r"\mathrm{𝕋}", r"q' \mapsto X q'^{\,T}", _ORANGE, "observations"),
        (10.6, _RP, _RN, _OP, r"\mathrm{𝕋}'", r"q \mapsto X^T q", _BLUE, "observables"),
    ]
    for x, source, target, space, name, rule, colour, noun in sides:
        _box(ax, x, 5.6, 6, 1.3, _GREY, f"${source}$: all {noun}")
        _box(ax, x, 1.5, 6, 2.7, _GREY)
        _text(ax, x - 2.3, 2.3, f"${target}$", 12)
        _box(ax, x + 0.5, 1.4, 4.2, 1.7, colour, f"${space}$: a training space")
        _arrow(ax, (x - 0.7, 4.95), (x - 0.7, 2.25))
        _text(ax, x + 1.1, 3.9, f"${name}: {rule}$", 12)


def _projection(ax: Axes) -> None:
    rows = [
        (5.2, "on spaces", [_RP, _OP, _OP, _O]),
        (1.9, "on basis vectors", [r"e_\mu", r"x_\mu", r"x_\mu G^+", r"P' e_\mu"]),
    ]
    for y, title, stops in rows:
        _text(ax, 7, y + 1.05, title, weight="bold")
        for k, (stop, colour) in enumerate(zip(stops, [_GREY, _BLUE, _BLUE, _ORANGE])):
            _box(ax, 1.3 + 3.8 * k, y, 1.8, 1, colour, f"${stop}$")
        for k, name in enumerate([r"$\mathrm{𝕋}'$", "$G^+$", r"$\mathrm{𝕋}$"]):
            _arrow(ax, (2.2 + 3.8 * k, y), (4.2 + 3.8 * k, y))
            _text(ax, 3.2 + 3.8 * k, y + 0.4, name, 12)
        _arrow(ax, (1.3, y - 0.5), (12.7, y - 0.5), bend=0.14)
        _text(ax, 7, y - 0.95, r"$\mathrm{ℙ}'$", 12)


def _decomposition(ax: Axes) -> None:
    sides = [
        (3.4, r"$P \leq N$: observations", _RN, _OP, r"\mathrm{ℙ}", "N", _BLUE),
        (10.6, r"$P \geq N$: observables", _RP, _O, r"\mathrm{ℙ}'", "P", _ORANGE),
    ]
    for x, title, ambient, space, name, size, colour in sides:
        _text(ax, x, 5.6, title, weight="bold")
        _box(ax, x, 4.4, 6.2, 1.2, _GREY, rf"${ambient} = {space} \oplus {space}_\perp$")
        _box(ax, x - 1.7, 1.1, 2.8, 1.8, colour, f"${space}$\ndimension $M$")
        _box(ax, x + 1.5, 1.1, 3.2, 1.8, "white", f"${space}_\\perp$\ndimension ${size}-M$")
        for shift, label, aside in [(-1.7, name, -0.5), (1.5, f"I - {name}", 0.8)]:
            _arrow(ax, (x + shift, 3.8), (x + shift, 2))
            _text(ax, x + shift + aside, 2.9, f"${label}$", 12)


def _network(
    ax: Axes, units: Sequence[int], names: Sequence[str], weights: Sequence[str], colour: str
) -> Any:
    """Fully connected layers from left to right. Return their x positions."""
    xs = np.linspace(1.5, 12.5, len(units))
    ys = [3.7 + 0.62 * (np.arange(count) - (count - 1) / 2) for count in units]
    for k, weight in enumerate(weights):
        for a in ys[k]:
            for b in ys[k + 1]:
                ax.plot(xs[k : k + 2], [a, b], color="#b5b5b5", linewidth=0.6, zorder=1)
        _text(ax, xs[k : k + 2].mean(), 5.8, weight)
    for k, (x, y, name) in enumerate(zip(xs, ys, names)):
        fill = _GREEN if units[k] == min(units) else colour
        ax.scatter(np.full(len(y), x), y, s=230, color=fill, edgecolor="#555", zorder=2)
        ax.text(x, 1.65, name, ha="center", va="top", fontsize=11)
    return xs


def _core(ax: Axes) -> None:
    names = ["input\n$X$", "encoder", "latent\n$Y$", "decoder", "output\nAE: $\\hat{X}$\nC: labels"]
    _network(ax, [6, 4, 2, 4, 6], names, ["affine, then $\\varphi$"] * 4, _BLUE)
    _text(ax, 7, 0.3, "AE: reconstruction error      C: classification error", 10)


def _shallow(ax: Axes) -> None:
    names = [
        "$X$\n$N$ observables",
        "$Y = X W^{(1)}$\n$n$ observables",
        "$\\hat{X} = Y W^{(2)}$\n$N$ observables",
    ]
    weights = ["encode: $W^{(1)}$, $N \\times n$", "decode: $W^{(2)}$, $n \\times N$"]
    _network(ax, [6, 3, 6], names, weights, _ORANGE)


def _shallow_dual(ax: Axes) -> None:
    names = [
        "$X$\n$P$ observations",
        "$Y' = V^{(1)} X$\n$n$ observations",
        "$\\hat{X} = V^{(2)} Y'$\n$P$ observations",
    ]
    weights = ["encode: $V^{(1)}$, $n \\times P$", "decode: $V^{(2)}$, $P \\times n$"]
    _network(ax, [6, 3, 6], names, weights, _BLUE)


def _boltzmann(ax: Axes) -> None:
    names = [
        "visible $X$",
        "hidden, binary\n$Y \\sim \\varphi(X W + b)$",
        "visible\n$\\hat{X} \\sim \\varphi(Y W^T\\! + a)$",
    ]
    xs = _network(ax, [6, 3, 6], names, ["$W$, then sample", "tied $W^T$, then sample"], _ORANGE)
    _arrow(ax, (xs[-1], 5.6), (xs[0], 5.6), bend=0.2)
    _text(ax, 7, 7.15, "Gibbs sampling: the output becomes the next input")


def _in_time(ax: Axes) -> None:
    for y, m in [(4.6, "m"), (1.0, "m+1")]:
        for x, name, colour in [
            (1.2, "X(0)", _ORANGE),
            (5.5, f"Y({m})", _GREEN),
            (9.8, f"X({m})", _ORANGE),
        ]:
            _box(ax, x, y, 2.1, 1.1, colour, f"${name}$")
        for k, x in enumerate([3.35, 7.65], start=1):
            _arrow(ax, (x - 1.1, y), (x + 1.1, y))
            _text(ax, x, y + 0.5, f"$W^{{({k})}}({m})$", 10)
        _arrow(ax, (10.85, y), (11.6, y))
        _box(ax, 12.75, y, 2.3, 1.1, _GREY, f"$\\Delta X({m})$")
    for k, x in enumerate([3.35, 7.65], start=1):
        _arrow(ax, (x, 4.4), (x, 1.9))
        _text(ax, x - 1.2, 3.2, f"$+\\,\\Delta W^{{({k})}}(m)$", 10)
    ax.plot([12.75, 12.75, 7.9], [4.05, 2.7, 2.7], "--", color="#222", linewidth=1.2)
    _arrow(ax, (7.4, 2.7), (3.5, 2.7))
    _text(ax, 10.3, 3.1, "back-propagate the error", 10)


_DIAGRAMS: dict[int, tuple[float, Callable[[Axes], None]]] = {
    1: (6.6, _hierarchy),
    2: (6.4, _mappings),
    11: (6.7, _projection),
    12: (6.1, _decomposition),
    30: (6.3, _core),
    31: (6.3, _shallow),
    32: (6.3, _shallow_dual),
    33: (7.6, _boltzmann),
    40: (5.7, _in_time),
}
