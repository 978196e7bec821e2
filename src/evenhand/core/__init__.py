"""What everything shares: results, errors, messages, metrics, number formats and files."""
