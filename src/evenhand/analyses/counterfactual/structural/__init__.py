"""Compare each person with their own counterpart (Kusner, Loftus, Russell and Silva, 2017)."""
