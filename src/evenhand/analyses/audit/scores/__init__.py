"""What `audit` adds for a score: discrimination, calibration, distributions and thresholds."""
