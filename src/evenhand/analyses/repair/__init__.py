"""`repair`: a rule that is shown to meet the tolerance on new people."""
