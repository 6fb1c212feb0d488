"""Arithmetic, by walking a syntax tree that may hold nothing else."""

import ast
import math
import operator
import re
from collections.abc import Callable

from worldhost import Ctx, ToolError

_ARITHMETIC = re.compile(r"[0-9+\-*/(). ]{1,1000}")
# So that the answer does not depend on Python's recursion limit.
_MOST_OPERATIONS = 200
_MOST_BITS = 4096


def _power(base: float, exponent: float) -> float:
    # Python would go on for hours over a large power of whole numbers.
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _MOST_BITS:
        raise OverflowError
    result: float | complex = base**exponent
    if isinstance(result, complex):
        raise SyntaxError
    return result


# The original evaluates the text as Python, so `**` and `//` work there.
_OPERATIONS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op, operand) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(left), _value(right))
    raise SyntaxError


def calculate(ctx: Ctx, expression: str) -> str:
    """Work out a sum, rounded to two decimals.

    Args:
        expression: Numbers, + - * / and brackets, such as '(12.5 + 3) * 2'.
    """
    problem = "Write only numbers, + - * / and brackets, up to 200 operations and 1,000 characters."
    try:
        operations = sum(map(expression.count, "+-*/"))
        if _ARITHMETIC.fullmatch(expression) and operations <= _MOST_OPERATIONS:
            result = float(_value(ast.parse(expression.strip(), mode="eval").body))
            if not math.isfinite(result):
                raise OverflowError
            return str(round(result, 2))
    except ZeroDivisionError:
        problem = "The expression divides by zero."
    except OverflowError:
        problem = "The result is too large."
    except (SyntaxError, RecursionError, MemoryError):
        pass
    raise ToolError("invalid_expression", problem)
