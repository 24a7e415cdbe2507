# `pre-commit install` turns this on. It uses the hbase-tables on your PATH.
repos:
  - repo: local
    hooks:
      - id: hbase-tables-check
        name: hbase-tables check
        entry: hbase-tables check
        language: system
        files: (^|/)specs/
        pass_filenames: false
