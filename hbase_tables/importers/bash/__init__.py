"""Shell scripts, followed far enough to tell what they would send to `hbase shell` or to Phoenix."""
