"""The screen of `label`, and its plain prompts."""
