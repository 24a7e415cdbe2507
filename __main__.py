import hbase_tables

hbase_tables.Schema("hbase", specs="specs")
