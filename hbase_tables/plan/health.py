"""A table that is not serving is reported, and never put right unasked."""

from hbase_tables.model.table import LiveTable
from hbase_tables.problems import Position, Problem


def health_problems(name: str, live: LiveTable, at: Position | None) -> tuple[Problem, ...]:
    leave = "To go on regardless, add to its spec:  ignore: [health]"
    if live.state == "DISABLED":
        remedy = f"If it should serve, run in the shell:  enable '{name}'\n{leave}"
        return (Problem(f"the table {name} is disabled", at, remedy, "health/disabled"),)
    if live.state != "ENABLED":
        remedy = f"Wait for its procedure to finish: `list_procedures` in the shell shows it.\n{leave}"
        return (Problem(f"the table {name} is {live.state.lower()}", at, remedy, "health/in-transition"),)
    if live.unopened:
        listed = ", ".join(live.unopened[:5]) + (", ..." if len(live.unopened) > 5 else "")
        remedy = (
            "A region server's log says why: often a codec, a class or a key that it lacks. "
            f"`assign` in the shell opens a closed region.\n{leave}"
        )
        message = f"the table {name} has regions that are not open ({len(live.unopened)}): {listed}"
        return (Problem(message, at, remedy, "health/unopened"),)
    return ()
