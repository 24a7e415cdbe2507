name: hbase-tables
description: HBase and Phoenix schemas as code
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
