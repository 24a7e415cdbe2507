- id: hbase-tables-check
  name: hbase-tables check
  description: Validates and lints the specs, offline. For a project in a subfolder, pass --specs in `args`.
  entry: hbase-tables check
  language: python
  files: (^|/)specs/
  pass_filenames: false
