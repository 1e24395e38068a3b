"""A table gives the same cells however it was saved, or a message that names the cause."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nipype_cogmap.errors import InputError
from nipype_cogmap.spreadsheet import read_table

HEADER = ["study", "subject", "condition", "terms"]
ROWS = [
    ["NA", "01", "1e3", "None"],
    ["NA", "1", "mots écrits", "visual; words"],
    ["<script>", "1.0", 'a, "b"', ""],
    ["Größe", "TRUE", "../x", "null"],
]


def cells(path, required=HEADER[:3]):
    return read_table(path, required, HEADER)[HEADER].to_numpy().tolist()


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


FORMS = st.fixed_dictionaries(
    {
        "mark": st.sampled_from("\t,;"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "xlsx"]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.sampled_from([[], [["Terms, by study; final"], []], [["sep=;"]]]),
        "blank": st.sampled_from([[], [[]], [["", "", "", ""]], [["  "]]]),
        "spell": st.sampled_from([str, str.upper, " {} ".format, str.title]),
        "padding": st.sampled_from([[], ["", ""]]),
        "reverse": st.booleans(),
    }
)


def save(path, header, rows, form):
    rows = [list(map(form["spell"], header)), *rows]
    rows = [(row[::-1] if form["reverse"] else row) + form["padding"] for row in rows]
    rows = [*form["title"], *rows[:2], *form["blank"], *rows[2:], *form["blank"]]
    if form["encoding"] == "xlsx":
        workbook(path, rows)
        return path
    text = io.StringIO()
    style = {"delimiter": form["mark"], "lineterminator": form["end"], "quoting": form["quoting"]}
    csv.writer(text, **style).writerows(rows)
    path.write_bytes(text.getvalue().encode(form["encoding"]))
    return path


@settings(max_examples=120)
@given(FORMS)
def test_every_form_gives_the_text_as_typed(tmp_path_factory, form):
    assert cells(save(tmp_path_factory.getbasetemp() / "table", HEADER, ROWS, form)) == ROWS


@settings(max_examples=8)
@given(FORMS)
def test_the_public_tables_in_every_form(shared, tmp_path_factory, form):
    for source in sorted(shared.glob("*/*.tsv")):
        header, *rows = [line.split("\t") for line in source.read_text("utf-8").splitlines()[:150]]
        path = save(tmp_path_factory.getbasetemp() / "table", header, rows, form)
        assert read_table(path, header)[header].to_numpy().tolist() == rows


@pytest.mark.parametrize("word", ["é", "µ", "顔", "żółć", "лица", "😀"])
def test_one_rare_character_survives_in_a_short_file(tmp_path, word):
    (tmp_path / "t.csv").write_text(f"study,subject,condition,terms\na,b,{word},\n", "utf-8")
    assert cells(tmp_path / "t.csv") == [["a", "b", word, ""]]


def test_rows_are_numbered_as_in_the_file(tmp_path):
    text = 'Title\n\nstudy,terms\na,"two\nlines"\n\n# note\nstudy,terms\nb\u200b,x\n'
    (tmp_path / "t.csv").write_text(text, "utf-8")
    assert read_table(tmp_path / "t.csv", ["study"])["study"].to_dict() == {4: "a", 9: "b"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"study,subject,condition\n", "no rows"),
        (b"study,subject,task\na,b,c\n", "no column named 'condition'"),
        (b"study subject condition\na b c\n", "separate them by tabs or commas"),
        (b"study,subject,condition,Study\na,b,c,d\n", "two columns named 'study'"),
        (b"study;subject;condition;terms\na;b;c;visual;words\n", "row 2: has 5 cells"),
        (b'study,subject,condition\na,b,"c\na,d,e\n', 'row 2: .* stray "'),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0", "Save it as xlsx"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, words):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"t.csv.*{words}"):
        cells(tmp_path / "t.csv")


def test_a_workbook_reads_as_it_looks(tmp_path):
    rows = [HEADER, ["a", 1, 2.0, "visual"], [None, 2, 2.5], [None, 3, "x"], ["b", 4, "y"]]
    book = workbook(tmp_path / "t.xlsx", [["Notes"]], rows)
    sheet = book.worksheets[-1]
    sheet["B2"].number_format = "00"
    sheet.merge_cells("A2:A4")
    sheet.merge_cells("D2:D3")
    book.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [
        ["a", "01", "2", "visual"],
        ["a", "2", "2.5", "visual"],
        ["a", "3", "x", ""],
        ["b", "4", "y", ""],
    ]


def test_a_workbook_that_could_be_misread_is_refused(tmp_path):
    workbook(tmp_path / "t.xlsx", [HEADER, ROWS[0]], [HEADER, ROWS[1]])
    with pytest.raises(InputError, match=r"the sheets .* all have the columns"):
        cells(tmp_path / "t.xlsx")
    workbook(tmp_path / "t.xlsx", [HEADER, ROWS[0], ["a", "b", "c", "=D2"]])
    with pytest.raises(InputError, match="cell D3 is a formula with no saved value"):
        cells(tmp_path / "t.xlsx")
