"""The optimiser, against coordinate descent."""

import numpy as np
import pytest

from grammarlab.games.settling import Terms, settle


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_optimum_of_a_priced_regression(seed):
    rng = np.random.default_rng(seed)
    inputs, outputs = rng.normal(size=(40, 12)) + rng.normal(size=(40, 1)), rng.normal(size=40)
    given, price = rng.normal(size=12) * (seed % 2) / 4, rng.uniform(0, 12, 12)
    price[0], squares = np.inf, (inputs**2).sum(axis=0)

    def loss(x):
        errors = inputs @ x - outputs
        return errors @ errors / 2, errors @ inputs

    due = given.copy()
    for i in np.tile(np.arange(12), 500):
        due[i] = given[i]
        pull = -loss(due)[1][i]
        due[i] += np.sign(pull) * max(abs(pull) - price[i], 0) / (squares[i] + 1)
    found = settle(loss, Terms(given, price, np.ones(12), squares), given, tolerance=1e-13)
    assert found == pytest.approx(due, abs=1e-4)
    assert ((found == given) == (due == given)).all() and 1 < (due == given).sum() < 12
