# yaml-language-server: $schema=../schemas/spec.schema.json
site:
  server:
    properties:
      hbase.regionserver.region.split.policy: ConstantSizeRegionSplitPolicy
      hbase.hregion.max.filesize: 10GiB
      hbase.hregion.majorcompaction: 7d
      hbase.regionserver.wal.codec: IndexedWALEditCodec

  client:
    properties:
      phoenix.query.force.rowkeyorder: true
