"""Submissions, tables and the report."""
