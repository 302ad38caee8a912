"""Answering a goal from described sources, as the Information Manifold does."""
