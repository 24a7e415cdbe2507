"""The part of Ruby that shell scripts use to spell out tables: literals, variables, ranges and loops."""
