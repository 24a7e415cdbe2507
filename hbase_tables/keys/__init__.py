"""Row keys as bytes: how they are written, described and split."""
