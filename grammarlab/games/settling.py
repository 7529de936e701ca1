"""The optimum of a convex loss, where each move away from given values has a price.

    loss(x) + sum of price * |x - given| + sum of stiffness / 2 * (x - given)^2

The method is OWL-QN (Andrew and Gao, 2007): L-BFGS, with each step kept to one side of `given`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Gives the loss and its gradient.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]

_MEMORY = 8
_HALVINGS = 12


class Terms(NamedTuple):
    """One entry for each variable. With an infinite price, it stays as it is `given`.

    `curvature` guesses the loss's second derivative, and only makes the search shorter.
    """

    given: np.ndarray
    price: np.ndarray
    stiffness: np.ndarray
    curvature: np.ndarray


def settle(
    loss: Loss, terms: Terms, start: np.ndarray, steps: int = 100, tolerance: float = 1e-4
) -> np.ndarray:
    """Stops after `steps`, or once a step gains under `tolerance` of the objective."""
    free = np.flatnonzero(np.isfinite(terms.price))
    price, stiffness, curvature = (column[free] for column in terms[1:])
    scale = 1 / (curvature + stiffness)

    def moved(change: np.ndarray) -> np.ndarray:
        values = terms.given.copy()
        values[free] += change
        return values

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        """With the gradient of all but the price."""
        value, gradient = loss(moved(change))
        value += _dot(price, np.abs(change)) + _dot(stiffness, change**2) / 2
        return value, gradient[free] + stiffness * change

    change = (start - terms.given)[free]
    value, gradient = objective(change)
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        # A variable at rest takes the side that it is pulled to, if the pull is above its price.
        side = np.where(
            change == 0, -np.sign(gradient) * (np.abs(gradient) > price), np.sign(change)
        )
        active = np.flatnonzero(side)
        slope = (gradient + side * price)[active]
        if not slope.any():
            break
        pairs = [(move[active], turn[active]) for move, turn in history]
        direction = np.zeros(len(change))
        direction[active] = -_newton(slope, scale[active], pairs)
        for halving in range(_HALVINGS):
            tried = change + direction / 2**halving
            tried[tried * side < 0] = 0.0
            new_value, new_gradient = objective(tried)
            if new_value < value:
                break
        else:
            if not history:
                break
            history.clear()
            continue
        history.append((tried - change, new_gradient - gradient))
        is_settled = not halving and value - new_value < tolerance * abs(new_value)
        change, value, gradient = tried, new_value, new_gradient
        if is_settled:
            break
    return moved(change)


def _newton(
    slope: np.ndarray, scale: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The slope times the inverse Hessian that earlier moves, and the gradient's turns, suggest."""
    known = [(move, turn, bend) for move, turn in pairs if (bend := _dot(move, turn)) > 0]
    if not known:
        return scale * slope / max(2 * np.abs(scale * slope).max(), 1.0) / 4
    step, shares = slope.copy(), []
    for move, turn, bend in reversed(known):
        shares.append(_dot(move, step) / bend)
        step -= shares[-1] * turn
    _, turn, bend = known[-1]
    step *= scale * bend / _dot(turn, scale * turn)
    for (move, turn, bend), share in zip(known, reversed(shares), strict=True):
        step += (share - _dot(turn, step) / bend) * move
    return step


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """Not by BLAS, whose sums depend on its threads."""
    return float(np.einsum("i,i", one, other))
