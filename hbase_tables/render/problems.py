"""Problems for a terminal: where, what, the line itself, and what to do."""

from collections.abc import Iterable

from hbase_tables.problems import Position, Problem, Severity

_WIDTH = 120


def printable(text: str) -> str:
    """Users' text cannot move the cursor or change the colours."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(it if it.isprintable() or it == "\n" else ascii(it)[1:-1] for it in text)


def problem_text(problem: Problem) -> str:
    place = f"{problem.at}: " if problem.at else ""
    rule = f" [{problem.rule}]" if problem.rule else ""
    excerpt = _excerpt(problem.at) if problem.at and problem.severity is not Severity.NOTE else []
    lines = [f"{place}{problem.severity}: {problem.message}{rule}", *excerpt, problem.remedy]
    return printable("\n".join(filter(None, lines)))


def problems_text(problems: Iterable[Problem]) -> str:
    return "\n\n".join(map(problem_text, problems))


def _excerpt(at: Position) -> list[str]:
    line = "".join(at.file.lines[at.line - 1 : at.line]).replace("\t", " ").rstrip()
    if not line:
        return []
    start = max(0, at.column - _WIDTH // 2) if len(line) > _WIDTH else 0
    line, column = line[start : start + _WIDTH], at.column - 1 - start
    marks = " " * column + "^" * max(1, min(at.width, len(line) - column))
    return [f"{at.line:>5} | {line}", f"{'':>5} | {marks}"]
