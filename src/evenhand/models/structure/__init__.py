"""Reads trees, forests, boosters and linear models into one plain form, in the table's units."""

from evenhand.models.structure.building import plain_model
from evenhand.models.structure.domain import domain_of
from evenhand.models.structure.form import InputDomain, PlainModel
from evenhand.models.structure.reading import Reading

__all__ = ["InputDomain", "PlainModel", "Reading", "domain_of", "plain_model"]
