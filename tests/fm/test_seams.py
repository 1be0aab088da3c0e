"""What every objective must do, and that a new objective or solver needs only its one line."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from recsys.fm import OBJECTIVES
from recsys.fm.objectives.base import objective_named

ROOT = Path(__file__).parents[2]
REGISTERED = """
import sys, pytest
from recsys.fm import OBJECTIVES, SOLVERS
OBJECTIVES["squared"] = "tests.fm.extensions:Squared"
SOLVERS["twins"] = "tests.fm.extensions:Twins"
sys.exit(pytest.main(["-q", "tests/fm/with_extensions.py"]))
"""
CACHED = """
import numpy as np
from recsys.fm.kernel import learning_kernel
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.rows import EncodedRows
from recsys.fm.solvers.fitting import fit_parameters
fit_parameters(Logistic(), EncodedRows(np.array([[0], [1]]), 2, [True, False]))
print(len(learning_kernel(Logistic.gradient).stats.cache_misses))
"""


def python(program):
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True
    )
    assert not result.returncode, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("name", OBJECTIVES)
def test_an_objectives_gradient_loss_and_base_rate_agree(name):
    objective, random = objective_named(name), np.random.default_rng(0)
    labels, scores = random.random(200) < 0.3, random.normal(0, 3, 200)
    above, below = (objective.row_losses(labels, scores + nudge) for nudge in (1e-5, -1e-5))
    slopes = list(map(objective.gradient, np.float32(scores), np.float32(labels), strict=True))
    np.testing.assert_allclose(slopes, (above - below) / 2e-5, atol=1e-5)

    loss = objective.measures[objective.loss].of
    assert loss(labels, scores) == pytest.approx(objective.row_losses(labels, scores).mean())
    if objective.is_pairwise:  # Whose rows are half positives.
        labels = np.arange(200) % 2 == 0
    best = np.full(200, objective.constant_score(labels))
    assert loss(labels, best) < min(loss(labels, best + 0.01), loss(labels, best - 0.01))


def test_an_objective_and_a_solver_need_one_line_each():
    """In a process of its own, since the settings list their choices when they are imported."""
    assert " passed" in python(REGISTERED)


def test_the_kernel_with_its_gradient_is_read_from_the_disk():
    python(CACHED)
    assert python(CACHED) == "0\n"
