# yaml-language-server: $schema=../schemas/spec.schema.json
phoenix:
  Product:
    columns: |
      id VARCHAR NOT NULL
      time VARCHAR NOT NULL
      price FLOAT
      sale INTEGER
      inventory INTEGER
    primary_key: id, time
    salt_buckets: 6
    compression: GZ
