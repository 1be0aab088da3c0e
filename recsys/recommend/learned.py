"""What a fitted recipe has learned, as a table to read."""

import numpy as np
lazy import pandas as pd

from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.weights import LISTS, NAMES


def weights_table(scorer: Scorer) -> pd.DataFrame:
    """A row for each weight that is not 0."""
    sources = scorer.recipe.all_sources
    rows = [
        (name, *(("neighbours", sources[int(term)].name) if part == "source" else (part, term)), w)
        for name, weights in zip(LISTS, scorer.priors.weights.tolist(), strict=True)
        for (part, term), w in zip(NAMES, weights, strict=True)
        if w
    ]
    table = pd.DataFrame(rows, columns=["list", "part", "term", "weight"])
    return table.assign(factor=np.exp(table["weight"].astype(float)))
