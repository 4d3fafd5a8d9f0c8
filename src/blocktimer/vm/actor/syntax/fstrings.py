"""Python 3.12 reads f-strings that 3.11 refuses, whatever `feature_version` says."""

import io
import re
import tokenize
import warnings

_MAY_HAVE_ONE = re.compile(r"""[fF][rR]?["']""")


def first_new_style_fstring(text: str) -> int | None:
    """The line of the first field that has a backslash, a comment, a line break or its own string's quote."""
    if not _MAY_HAVE_ONE.search(text):
        return None
    quotes: list[str] = []
    with warnings.catch_warnings(action="ignore"):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            kind = tokenize.tok_name[token.type]
            enclosing = quotes[:-1] if kind in ("FSTRING_MIDDLE", "FSTRING_END") else quotes
            for quote in enclosing:
                breaks_line = "\n" in token.string and len(quote) == 1
                if quote in token.string or "\\" in token.string or kind == "COMMENT" or breaks_line:
                    return token.start[0]
            if kind == "FSTRING_START":
                quotes.append(token.string.lstrip("fFrR"))
            elif kind == "FSTRING_END":
                quotes.pop()
    return None
