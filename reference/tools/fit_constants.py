"""Prints the constants of src/kernels/maths. Needs mpmath."""

import importlib
from collections.abc import Callable
from typing import Any

mp: Any = importlib.import_module("mpmath").mp  # It has no type hints.
mp.prec = 400

Function = Callable[[Any], Any]


def chebyshev_points(end: Any, count: int) -> list[Any]:
    return [end * (1 - mp.cos(mp.pi * (i + 0.5) / count)) / 2 for i in range(count)]


def fit(name: str, samples: list[tuple[Any, Any]], above: int, below: int = 1) -> None:
    """Prints a quotient of polynomials with so many terms, the lower one monic.

    Least squares on the linearised error, reweighted after Loeb and Lawson toward minimax.
    """
    lower = [1.0]
    emphasis = [mp.one] * len(samples)
    for _ in range(12):
        rows, targets = [], []
        for (x, y), share in zip(samples, emphasis, strict=True):
            weight = mp.sqrt(share) / (y * mp.polyval(lower[::-1], x))
            powers = [x**k for k in range(above)] + [-y * x**k for k in range(below - 1)]
            rows.append([weight * power for power in powers])
            targets.append(weight * y * x ** (below - 1))
        solution = [float(term) for term in mp.lu_solve(rows, targets)]
        upper, lower = solution[:above], [*solution[above:], 1.0]
        errors = [
            abs(mp.polyval(upper[::-1], x) / mp.polyval(lower[::-1], x) / y - 1) for x, y in samples
        ]
        worst = max(errors)
        emphasis = [share * error / worst for share, error in zip(emphasis, errors, strict=True)]
    print(f"// Relative error {float(worst):.1e}.")
    for suffix, terms in (("Above", upper), ("Below", lower)) if below > 1 else (("", upper),):
        print(f"constexpr std::array {name}{suffix}{{{', '.join(map(repr, terms))}}};")


def odd(function: Function, end: Any) -> list[tuple[Any, Any]]:
    """Samples of f(x)/x against x squared, up to x = end."""
    return [(x * x, function(x) / x) for x in chebyshev_points(end, 80)]


def main() -> None:
    def log_ratio(s: Any) -> Any:
        return 2 * mp.atanh(s)

    fit("kExp2", odd(lambda r: mp.tanh(r * mp.ln2 / 2), 0.5), 2, 2)
    fit("kLog", odd(log_ratio, 3 - mp.sqrt(8)), 4)
    fit("kFineLog", odd(log_ratio, 3 - mp.sqrt(8)), 5)
    fit("kLongLog", odd(log_ratio, mp.one / 3), 6)
    fit("kSine", odd(mp.sin, mp.pi / 2), 6)
    fit("kArctangent", odd(mp.atan, 1), 4, 4)
    fit("kTanh", odd(mp.tanh, 9.5), 6, 5)
    fit("kErf", odd(mp.erf, 4), 6, 7)
    tail = [(x, mp.ncdf(-x) * mp.exp(x * x / 2)) for x in chebyshev_points(16, 80)]
    fit("kNormalTail", tail, 6, 6)
    high = mp.floor(mp.pi * 2**30) / 2**30
    print(f"kPiHigh = {float(high).hex()}, kPiLow = {float(mp.pi - high).hex()}")
    words = (int(2 ** (64 * word) / (2 * mp.pi)) % 2**64 for word in range(5))
    print(f"kTurnsPerRadian{{{', '.join(map(hex, words))}}}")


if __name__ == "__main__":
    main()
