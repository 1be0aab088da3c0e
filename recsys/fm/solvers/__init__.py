"""How parameters are learned. Others call `fitting.fit_parameters`, or extend `base.Solver`."""
