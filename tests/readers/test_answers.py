import csv
import gzip
import io
import json
from types import SimpleNamespace

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.logs import read_log
from raydist.readers.sheets import tabulate

HEADER = ["model", "question_id", "answer"]
ROWS = [
    ["a", "1", "None"],
    ["a", "2", 'Café, "au lait";\n# Heading\n\nend'],
    ["b", "2", "NA"],
    ["b", "1", "007"],
]
EXPECTED = {"1": {"a": ["None"], "b": ["007"]}, "2": {"a": [ROWS[1][2]], "b": ["NA"]}}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def parquet():
    pl.DataFrame(RECORDS).cast({"question_id": pl.Int64}).write_parquet(out := io.BytesIO())
    return out.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, [int(c) if c in ("1", "2") else c for c in row])
    return out.getvalue()


def read(folder, content, **options):
    (folder / "answers").write_bytes(content.encode() if isinstance(content, str) else content)
    log = read_log(str(folder / "answers"), Reading(**options))
    sheet = tabulate(log, {model: model for model in log.models})
    texts = {k: {m: [e.answer.text for e in by[m]] for m in by} for k, by in sheet.episodes.items()}
    coupled = len(log.noises) == 1 and "" not in log.noises
    return SimpleNamespace(answers=texts, models=log.models, notes=sheet.notes, coupled=coupled)


SAVED = {
    "clean": delimited(),
    "semicolons": delimited(separator=";"),
    "tabs in UTF-16": delimited(separator="\t").encode("utf-16"),
    "Excel's hint": "sep=|\n" + delimited(separator="|"),
    "mark and CRLF": delimited().replace("\n", "\r\n").encode("utf-8-sig"),
    "cp1252": delimited().encode("cp1252"),
    "gzip": gzip.compress(delimited().encode()),
    "header": delimited([[" Model", "Question ID", "RESPONSE "], *ROWS]),
    "title": 'Export of the 5" run, by hand\n\n' + delimited(),
    "comments": '# Made, "by hand\n' + delimited().replace("b,1", "# Model b, again, late\nb,1"),
    "empty rows": delimited([HEADER, [], ROWS[0], ["", "", ""], *ROWS[1:], [" "]]),
    "padding": delimited().replace('end"\n', 'end"  \n').replace("b,2,", " b , 2.0, "),
    "two files joined": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "footer": delimited([HEADER, *ROWS, ["Exported on Monday"]]),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON, wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "JSON columns": json.dumps(pl.DataFrame(RECORDS).to_dict(as_series=False)),
    "JSON by hand": "// Answers\n" + json.dumps(RECORDS)[:-1] + ",]",
    "JSON Lines": "\n\n".join(
        json.dumps(r | {"question_id": int(r["question_id"])}) for r in RECORDS
    ),
    "Parquet": parquet(),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["Title"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(tmp_path, name):
    assert read(tmp_path, SAVED[name]).answers == EXPECTED


@pytest.mark.parametrize(
    ("name", "note"), [("title", "line 1"), ("comments", "line 9"), ("footer", "line 9")]
)
def test_no_row_is_dropped_unseen(tmp_path, name, note):
    assert note in " ".join(read(tmp_path, SAVED[name]).notes)
    assert not read(tmp_path, SAVED["clean"]).notes


@given(
    st.lists(st.text('ab#",;\t\n|\\é ', max_size=12), min_size=2, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_any_answer_survives(tmp_path_factory, answers, separator):
    rows = [[answer, f"m{n}", "q"] for n, answer in enumerate(answers)]
    text = delimited([["answer", "model", "question"], *rows], separator)
    found = read(tmp_path_factory.mktemp("any"), text).answers["q"]
    assert [texts[0] for texts in found.values()] == [answer.strip() for answer in answers]


JAPANESE = delimited([HEADER, ["a", "1", "はい、そうです。"], ["b", "1", "x"]]).encode("shift_jis")
TWO_ANSWERS = delimited([["model", "qid", "output", "response"], *([*r, ""] for r in ROWS)])


@pytest.mark.parametrize(
    ("content", "option", "settled"),
    [
        (JAPANESE, "--encoding", {"encoding": "shift_jis"}),
        (TWO_ANSWERS, "--column answer=output", {"columns": {"answer": "output"}}),
        (
            delimited([["who", *HEADER[1:]], *ROWS]),
            "--column model=",
            {"columns": {"model": "who"}},
        ),
        (delimited(separator="~"), "--separator", {"separator": "~"}),
        (workbook(Old=[HEADER, *ROWS], New=[HEADER, *ROWS]), "--sheet", {"sheet": "New"}),
    ],
    ids=["encoding", "two candidates", "unknown name", "separator", "sheets"],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, content, option, settled):
    with pytest.raises(InputError, match=option):
        read(tmp_path, content)
    assert read(tmp_path, content, **settled).models == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (delimited([HEADER]), "no rows"),
        (delimited() + "c,1,one, two\n", "line 9: 4 cells"),
        (delimited() + 'c,1,"open\nc,2,x\n', "line 9: a quoted cell"),
        ('model\tqid\tanswer\na\t1\t"Rest\nb\t1\t2"\n', "line 2: a quoted cell"),
        (delimited() + "model,answer,qid\n", "line 9: a second header"),
        (delimited() + "c,1,one\nline, broken\n", "line 10: 2 cells"),
        (delimited() + ",1,orphan\n", "line 9: no model"),
        (delimited() + "a,1,Other\n", "line 9: a answers '1' again"),
        ('{"model": "a"}\n{"model": ', "line 2"),
        (b"PAR1 broken", "damaged"),
        (b"PK\x03\x04 broken", "workbook"),
    ],
)
def test_a_broken_file_names_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("first", "second", "coupled"),
    [("run 1", "run 1", True), ("run 1", "run 2", False), ("run 1", "", False), ("", "", False)],
)
def test_answers_are_coupled_if_all_name_one_noise(tmp_path, first, second, coupled):
    rows = f"model,qid,answer,shared_noise\na,1,x,{first}\nb,1,y,{second}\nA remark\n"
    assert read(tmp_path, rows).coupled is coupled
