"""One module for each command, with `configure(parser)` and `run(args)`. Its docstring is its help.

They import what does the work inside `run`, so that each command loads only its own.
"""
