"""What a live region holds and serves."""

from typing import NamedTuple


class RegionLoad(NamedTuple):
    start: bytes
    server: str | None
    """None for a region that is not open."""
    mebibytes: int
    """Its store files and its memstore. HBase reports no finer."""
    reads: int
    writes: int
    """Both since it last opened."""
