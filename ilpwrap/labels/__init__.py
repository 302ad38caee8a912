"""Labels and schema files."""
