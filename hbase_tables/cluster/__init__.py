"""Talking to a cluster through one long-lived HBase shell: reading its state, and applying steps."""
