"""From labels to a wrapper: locate, align, propose, score, cover, write."""
