"""A real local HBase with Phoenix, and the tools that run it."""
