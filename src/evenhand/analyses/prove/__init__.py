"""Derives the goals of a notation file from its sequents, a table or a model."""
