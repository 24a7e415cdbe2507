# yaml-language-server: $schema=../spec.schema.json
clusters:
  # A Pulumi stack uses the cluster of its own name.
  prod:
    # Any command that ends in an HBase shell:
    # shell: ssh hbase@edge1 hbase shell
    # Then `hbase-tables plan --cluster prod` prints the `id` line to add here.

    # These two sharpen the offline checks:
    # hbase: "2.6"
    # region_servers: 12
    vars: {codec: SNAPPY}

  # The local HBase of `hbase-tables sandbox start`.
  sandbox:
    like: prod
    vars: {codec: GZ}
