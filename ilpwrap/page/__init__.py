"""What a parsed page holds: nodes, texts, tables and JSON, and their places and repeats."""
