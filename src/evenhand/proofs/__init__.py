"""Finds proofs and writes them as certificates. None of it is trusted: the kernel re-checks."""

from evenhand.proofs.causal_claims import (
    counterfactual_certificate,
    decision_certificate,
    non_effects_certificate,
)
from evenhand.proofs.writing import atom, exact

__all__ = [
    "atom",
    "counterfactual_certificate",
    "decision_certificate",
    "exact",
    "non_effects_certificate",
]
