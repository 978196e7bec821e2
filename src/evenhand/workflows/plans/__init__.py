"""The plan format: a TOML file that says what to audit, by which criteria, and why."""
