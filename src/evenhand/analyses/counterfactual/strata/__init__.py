"""Compare mean scores with those of people who have the same non-effects."""
