"""The predicates, a row each. A row holds all that is known of its predicate."""
