"""Reads trees, forests, boosters and linear models into one plain form, in the table's units."""

from evenhand.plain_form.building import plain_model
from evenhand.plain_form.domain import domain_of
from evenhand.plain_form.form import Column, PlainModel
from evenhand.plain_form.reading import Reading

__all__ = ["Column", "PlainModel", "Reading", "domain_of", "plain_model"]
