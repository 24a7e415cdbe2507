# yaml-language-server: $schema=../spec.schema.json
defaults:
  family: {compression: "{{ codec }}", data_block_encoding: FAST_DIFF}

tables:
  app:events:
    description: What users did, kept for 90 days
    row_key: "{hash:hex(4)}_{user_id:counter(8)}_{time:reverse_timestamp}"
    families:
      d: {ttl: 90d}
    split: {regions: 16}
    overrides:
      sandbox: {split: {regions: 4}}
