"""Reads trees, forests, boosters and linear models into one plain form, in the table's units."""

from evenhand.models.structure.building import plain_model
from evenhand.models.structure.domain import domain_of
from evenhand.models.structure.form import InputDomain, PlainModel
from evenhand.models.structure.reading import ReadableModel

__all__ = ["InputDomain", "PlainModel", "ReadableModel", "domain_of", "plain_model"]
