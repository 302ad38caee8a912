"""Terms, clauses and Prolog. Nothing here knows HTML."""
