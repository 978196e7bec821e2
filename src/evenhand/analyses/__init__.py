"""One package per question. Each turns a table and options into a `Draft` to be judged."""
