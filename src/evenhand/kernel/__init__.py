"""The trusted checker of certificates.

It uses the standard library alone, computes with exact fractions, does no I/O and never recurses.
`reading`, `graph` and `sequents` define what a certificate is made of. Each other module is one
family of rules, and `claims` picks the family that a certificate names.
"""

from evenhand.kernel.claims import Check, check, check_json, decode, prove
from evenhand.kernel.reading import RefusalError
from evenhand.kernel.theorem import Theorem

__all__ = ["Check", "RefusalError", "Theorem", "check", "check_json", "decode", "prove"]
