"""Puts a result's facts into plain words. Each analysis subclasses `Presenter` in `present.py`."""

from evenhand.presenting.decisions import DecisionPresenter
from evenhand.presenting.page import Answer, Bar, Chart, FirstPage
from evenhand.presenting.presenter import Presenter

__all__ = ["Answer", "Bar", "Chart", "DecisionPresenter", "FirstPage", "Presenter"]
