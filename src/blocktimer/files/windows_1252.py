"""Windows-1252 as a codec that fits any bytes: the five that it leaves undefined read as U+FFFD.

Older spreadsheets save a table in their system's code page, and its numbers are right in any of those.
"""

import codecs

WINDOWS_1252 = "blocktimer_windows_1252"

_strict = codecs.lookup("cp1252")
_lenient = codecs.CodecInfo(
    _strict.encode, lambda data, errors="strict": _strict.decode(data, "replace"), name=WINDOWS_1252
)
codecs.register({WINDOWS_1252: _lenient}.get)
