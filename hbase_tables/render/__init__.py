"""Steps and problems as text. The one place that quotes Ruby, SQL, XML and commands."""
