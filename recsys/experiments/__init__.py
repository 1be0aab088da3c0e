"""Baselines, comparison, sweeps and tuning."""
