"""`$(( ... ))`. Bash's operators bind as Python's do, so Python's parser reads it. Nothing is compiled."""

import ast
import re

from hbase_tables.importers.bash.variables import Variables
from hbase_tables.importers.limits import Budget
from hbase_tables.importers.ruby.methods import COMPARISONS, arithmetic
from hbase_tables.problems import BadValue

_LONGEST = 200
_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_ASSIGNMENT = re.compile(r"\s*([A-Za-z_]\w*)\s*(?:(\+\+|--)\s*|([-+*]?)=(?!=)(.+))", re.DOTALL)


def calculate(formula: str, variables: Variables, budget: Budget) -> int | None:
    """None where we cannot tell. The variables that such a formula may change become unknown."""
    budget.repeat(5 + len(formula) // 4)
    if not (found := _ASSIGNMENT.fullmatch(formula)):
        number = _formula(formula, variables)
        if number is None and re.search(r"\+\+|--|(?<![=!<>])=(?!=)", formula):
            variables.forget(re.findall(r"[A-Za-z_]\w*", formula))
        return number
    name, step, sign, rest = found.groups()
    before = _formula(name, variables)
    after = _formula(f"{name}{step[0]}1" if step else f"{name}{sign}({rest})" if sign else rest, variables)
    variables.forget([name])
    if after is not None:
        variables.values[name] = [str(after)]
    return before if step else after


def _formula(formula: str, variables: Variables) -> int | None:
    # In Bash a minus sign binds tighter than **, and ++ and -- are not two signs.
    if len(formula) > _LONGEST or not re.fullmatch(r"[\w\s()*/%<>=!+-]+", formula, re.ASCII):
        return None
    if re.search(r"\+\+|--|-.*\*\*", formula):
        return None
    try:
        return _value(
            ast.parse(" ".join(re.sub(r"\b(?=[A-Za-z_])", "_", formula).split()), mode="eval").body, variables
        )
    except (SyntaxError, BadValue):
        return None


def _value(node: ast.expr, variables: Variables) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text := variables.text(name[1:])):
            return int(text)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, variables)
        case ast.Compare(left=first, ops=[sign], comparators=[second]) if type(sign) in _SIGNS:
            left, right, word = _value(first, variables), _value(second, variables), _SIGNS[type(sign)]
            return int(COMPARISONS[word](left, right) if word in COMPARISONS else (left == right) == (word == "=="))
        case ast.BinOp(left=first, op=sign, right=second) if type(sign) in _SIGNS:
            left, right, word = _value(first, variables), _value(second, variables), _SIGNS[type(sign)]
            # Bash rounds towards zero, and wraps at 64 bits.
            if (word not in "/%" or min(left, right) >= 0) and abs(number := arithmetic(word, left, right)) < 2**63:
                return number
    raise BadValue("unknown")
