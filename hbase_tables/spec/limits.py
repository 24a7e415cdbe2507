"""Input past these limits is refused. Each is far above real use."""

FILE_BYTES = 8 * 1024**2
NESTING = 32
NODES = 250_000
"""Scalars, lists and maps in one file, with aliases expanded."""
OBJECTS = 20_000
"""Tables, namespaces, Phoenix objects and site files on one cluster, with for_each expanded."""
EXPANDED_NODES = 1_000_000
"""Scalars, lists and maps on one cluster, with defaults and for_each expanded."""
TEMPLATE_CHARACTERS = 65_536
"""One template, and what it renders."""
REGIONS = 100_000
"""In one table."""
SPLIT_BYTES = 64 * 1024**2
"""All the split points on one cluster."""
CLUSTERS = 200
