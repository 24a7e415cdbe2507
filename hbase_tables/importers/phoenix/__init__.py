"""Phoenix DDL, replayed into a catalog like the one that a cluster would give."""
