"""Errors of numeric predictions, group by group."""
