"""The predicates that clauses are made of."""
