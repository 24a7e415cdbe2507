"""The `hbase-tables` command. Argument handling only."""
