"""Watches a log of decisions, with alarms that stay honest however often one looks."""
