# yaml-language-server: $schema=../schemas/spec.schema.json
tables:
  staff:
    families: [info]
    split: {keys: [1000, 2000, 3000, 4000]}

  staff2:
    families: [info]
    split: {algorithm: HexStringSplit, regions: 15}

  staff3:
    families: [partition2]
    split: {file: splits.txt}

  prod:iov_passenger_location_history_5m:
    description: Passenger positions, one row every five minutes
    row_key: "{hash:hex(4)}_{car_id:counter(8)}_{time:timestamp}"
    families: [cf1]
    split: {algorithm: HexStringSplit, regions: 30}

  documents:
    row_key: "{digest:bytes(16)}"
    families:
      meta: {in_memory: true}
      body: {compression: ZSTD, blocksize: 128KiB}
      edit: {versions: 10, ttl: 90d}
    split: {algorithm: UniformSplit, regions: 8}

  accounts:
    row_key: "{reversed_number:digits(10)}"
    families: [d]
    split: {algorithm: DecimalStringSplit, regions: 10}
