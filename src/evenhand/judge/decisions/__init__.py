"""Yes-or-no decisions, for every analysis that reads them: their options, cells and rates."""
