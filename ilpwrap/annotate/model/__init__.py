"""The model behind `label` and `outline`. It has no terminal code."""
