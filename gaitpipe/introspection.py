"""Reading the documentation of settings classes and methods from their source."""

import ast
import inspect
from contextlib import suppress
from itertools import pairwise


def get_summary(documented: type) -> str:
    """Return the first paragraph of a class's docstring, on one line."""
    return " ".join(inspect.cleandoc(documented.__doc__ or "").split("\n\n")[0].split())


def read_field_docstrings(documented: type) -> dict[str, str]:
    """Return the string literal under each annotated field of a class and of its bases."""
    docstrings = {}
    for base in reversed(documented.__mro__):
        with suppress(OSError, TypeError, SyntaxError):  # A built-in base has no source.
            [definition] = ast.parse(inspect.getsource(base)).body
            for field, following in pairwise(getattr(definition, "body", [])):
                match field, following:
                    case ast.AnnAssign(target=target), ast.Expr(ast.Constant(str(text))):
                        docstrings[ast.unparse(target)] = " ".join(text.split())
    return docstrings
