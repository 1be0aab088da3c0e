"""Datasets and runs on disk, and background jobs."""
