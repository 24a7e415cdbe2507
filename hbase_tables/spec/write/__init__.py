"""The model as YAML that reads well, and that loads back as the same model."""
