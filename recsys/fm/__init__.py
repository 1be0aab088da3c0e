"""The factorization machine: from a log or table to features, a model and its explanations.

Others use `api`, `loading`, the `model` that they give, its `settings` and `report`, the
`estimators`, and what the folders name.
"""

OBJECTIVES = {
    "classification": "recsys.fm.objectives.logistic:Logistic",
    "regression": "recsys.fm.objectives.regression:Regression",
    "ranking": "recsys.fm.objectives.ranking:Ranking",
}
"""What a task can name as its `objective`. Each is imported when it is first asked for."""

SOLVERS = {
    "adagrad": "recsys.fm.solvers.descent:AdaGrad",
    "sgd": "recsys.fm.solvers.descent:Descent",
    "gibbs": "recsys.fm.solvers.gibbs:Gibbs",
}
"""What training can name as its `optimiser`."""
