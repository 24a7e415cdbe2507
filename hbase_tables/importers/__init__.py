"""What a team already has, as specs: a live cluster, scripts, DDL and site files. Nothing is ever executed."""
