"""The HBase shell: what its commands would have made of an empty cluster, and what it prints."""
