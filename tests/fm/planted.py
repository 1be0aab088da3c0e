"""Synthetic tables from a known factorization machine."""

import numpy as np
import pandas as pd

NOISE = 0.5


def planted(n_rows=6000, seed=0, size=60):
    """Users and items with their true `score`, a rating around it, and a yes with those odds."""
    random = np.random.default_rng(seed)
    weights, factors = random.normal(0, 0.5, (2, size)), random.normal(0, 0.6, (2, size, 3))
    user, item = random.integers(size, size=(2, n_rows))
    score = weights[0, user] + weights[1, item] + (factors[0, user] * factors[1, item]).sum(axis=1)
    stars = score + random.normal(0, NOISE, n_rows)
    liked = random.random(n_rows) < 1 / (1 + np.exp(-score))
    return pd.DataFrame(
        {"user": user, "item": item, "score": score, "stars": stars, "liked": liked}
    )


def asking(label, **training):
    """Settings for one of those labels, from user and item alone."""
    task = {"label": label, "objective": "regression" if label == "stars" else None}
    training = {"baselines": False} | training
    return {"task": task, "features": {"columns": ["user", "item"]}, "training": training}
