"""A file's bytes give the text that was saved, or a refusal. Nothing is guessed."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from blocktimer import InvalidInput
from blocktimer.files.text import read_text
from blocktimer.files.windows_1252 import WINDOWS_1252
from tests.trust.processes import run_python

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
STRICT, TRACE = ("utf-8",), ("utf-8", WINDOWS_1252)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "saved"

    def read(data, encodings=STRICT):
        path.write_bytes(data)
        return read_text(path, max_bytes=10_000, encodings=encodings)

    return read


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1))
@example("é")
@example("Ã©")
@example('<?xml version="1.0" encoding="koi8-r"?>é')
def test_unicode_reads_as_it_was_saved(read, text):
    for data in [text.encode(), *[f"\ufeff{text}".encode(encoding) for encoding in MARKED]]:
        assert read(data) == read(data, TRACE) == text


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"caf\xe9", "café"),
        (b"\x80 \x93x\x94\r\n", "€ “x”\n"),
        (b"\x80\x81\x8d\x8f\x90\x9d", "€" + "\ufffd" * 5),
        (b"\xc3\xa9 \xe9", "Ã© é"),
        (b"\xef\xbb\xbfcaf\xe9", "café"),
        ("привет, мир".encode("cp1251"), "ïðèâåò, ìèð"),
    ],
)
def test_what_is_not_utf_8_is_windows_1252_in_a_trace_and_refused_elsewhere(read, data, text):
    assert read(data, TRACE) == text
    with pytest.raises(InvalidInput, match="saved:1: not UTF-8 text; save the file as UTF-8"):
        read(data)


@pytest.mark.parametrize("encodings", [STRICT, TRACE])
@pytest.mark.parametrize("encoding", MARKED[1:])
def test_a_file_cut_inside_a_character_is_refused_with_its_line(read, encoding, encodings):
    with pytest.raises(InvalidInput, match=f"saved:3: not {encoding[:6].upper()}"):
        read("\ufeffa\nb\ncd".encode(encoding)[:-1], encodings)


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_reads_without_a_warning(tmp_path, data):
    (path := tmp_path / "empty").write_bytes(data)
    script = f"from blocktimer.files.text import *; print([read_text(Path({str(path)!r}), max_bytes=9)])"
    run = run_python("-c", script)
    assert (run.stdout, run.stderr) == ("['']\n", "")
