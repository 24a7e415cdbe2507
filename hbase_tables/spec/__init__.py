"""From YAML files, with their positions, to what is wanted on one cluster."""
