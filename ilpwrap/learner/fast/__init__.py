"""`learn --fast`: delimiter clauses, learned from what the relational ones read."""
