from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydist import InputError
from raydist.readers.text import decode

FILE = Path("f.csv")
PLAIN = "model,answer\n" + "a,plain words\n" * 20_000  # More than a detector would sample.


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_any_text_in_unicode(encoding, text):
    assert decode(f"q,{text}\r\n".encode(encoding), FILE) == f"q,{text}\n"


@pytest.mark.parametrize("start", ["", PLAIN], ids=["short", "long"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["café", "£5", "“hi” – €5", "Größe ±5 µg", "Ação, señor…"])
def test_western_text_as_an_editor_or_excel_saves_it(start, text, encoding):
    assert decode((start + text).encode(encoding), FILE) == start + text


def test_utf_16_with_either_mark():
    for encoding in ("utf-16-le", "utf-16-be"):
        assert decode("\ufeff问题,答案\n".encode(encoding), FILE) == "问题,答案\n"


@pytest.mark.parametrize("data", ["q\nはい、そうです。".encode("shift_jis"), "“é”".encode()[:-1]])
def test_what_no_usual_encoding_can_read_is_refused(data):
    with pytest.raises(InputError, match="--encoding"):
        decode(data, FILE)


def test_a_guess_of_cp1252_is_said_once(tmp_path, caplog):
    russian = "Привет".encode("cp1251")
    for sure in ("", "plain words", PLAIN, PLAIN + "é", "Привет", "a\x1b[0m +AGE- ~{"):
        assert decode(sure.encode(), tmp_path / "sure.csv") == sure
    decode(russian, tmp_path / "given.csv", "cp1252")
    for _ in range(2):
        decode(russian, tmp_path / "guessed.csv")
    (said,) = caplog.messages
    assert "guessed.csv" in said
    assert "--encoding" in said


def test_a_given_encoding_is_used_or_named():
    assert decode("Привет".encode("cp1251"), FILE, "cp1251") == "Привет"
    with pytest.raises(InputError, match="not ascii text"):
        decode("é".encode(), FILE, "ascii")
    with pytest.raises(InputError, match="Unknown --encoding 'klingon'"):
        decode(b"x", FILE, "klingon")
