"""The `lr` learner: Kushmerick's delimiter wrappers."""
