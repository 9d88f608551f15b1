import csv
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from funclearn import InputError
from funclearn.files import BadInput, cells, read_table, write_csv

KINDS = {"name": str, "trial": int, "cue": float}
ROWS = [["007", 1, 1.5], ["NA", 2, -20.0], ["Zoë", 3, 1234.0]]
CLEAN = "name,trial,cue\n007,1,1.5\nNA,2,-20\nZoë,3,1234\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("1.5", "1,5")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "pairs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, KINDS, **options)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "quoted decimal comma": CLEAN.replace("1.5", '"1,5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "capitals": CLEAN.replace("name,trial,cue", "Name,TRIAL,Cue"),
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "spaces around quotes": CLEAN.replace("007,", '"007" , '),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Cue study, by name\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined files": CLEAN.replace("NA,", "name,trial,cue\nNA,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "whole numbers as floats": CLEAN.replace(",2,", ",2.0,"),
    "write.csv": '"","name","trial","cue"\n"1","007",1,1.5\n"2","NA",2,-20\n"3","Zoë",3,1234\n',
    "write.table": 'name\ttrial\tcue\n"1"\t007\t1\t1.5\n"2"\tNA\t2\t-20\n"3"\tZoë\t3\t1234\n',
    "other order": "cue,name,trial\n1.5,007,1\n-20,NA,2\n1234,Zoë,3\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(read, form):
    assert read(SAVED_AS[form]).to_numpy().tolist() == ROWS


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [["A title"], [], list(KINDS), *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "pairs.xlsx")
    table = read_table(tmp_path / "pairs.xlsx", KINDS)
    assert table.to_numpy().tolist() == ROWS
    assert table.index.tolist() == [4, 5, 6]

    book.copy_worksheet(sheet)
    book.save(tmp_path / "pairs.xlsx")
    with pytest.raises(InputError, match="all have the columns"):
        read_table(tmp_path / "pairs.xlsx", KINDS)


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    book = Workbook()
    rows = [["a", 1, 5], [None, 2], ["b", 3, 6], [], ["c", 4, None], ["c", 5, 7]]
    for row in [["A title"], list(KINDS), *rows]:
        book.active.append(row)
    for merged in ["A1:C1", "A3:A4", "C3:C4", "A5:A6", "B5:B6", "C5:C6"]:
        book.active.merge_cells(merged)
    book.save(path := tmp_path / "pairs.xlsx")
    table = read_table(path, KINDS, answers=["cue"])
    assert table.to_numpy().tolist() == [["a", 1, 5], ["a", 2, 5], ["b", 3, 6], ["c", 5, 7]]
    assert table.attrs["blank"] == 1


def test_a_workbook_that_pandas_saved_with_its_index_is_read_whole(tmp_path):
    table = pd.DataFrame({"name": list("aaabb"), "trial": [1, 2, 3, 1, 2], "cue": range(5)})
    table.set_index(["name", "trial"]).to_excel(path := tmp_path / "pairs.xlsx")
    assert read_table(path, KINDS).to_numpy().tolist() == table.to_numpy().tolist()


def rewritten(source, edit):
    target = source.with_name("edited.xlsx")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if "sheet1" in name else old.read(name))
    return target


def strict(xml):
    for part in (b"spreadsheetml", b"officeDocument"):
        xml = xml.replace(
            b"schemas.openxmlformats.org/%b/2006" % part, b"purl.oclc.org/ooxml/" + part
        )
    return xml.replace(b"<workbook ", b'<workbook conformance="strict" ')


@pytest.mark.parametrize(
    "edit",
    [
        strict,
        lambda xml: re.sub(rb"<fill>.*?</fill>", b"<fill/>", xml),
        lambda xml: xml.replace(b'<family val="2"', b'<family val="34"'),
        lambda xml: xml.replace(b'<color theme="1"', b'<color rgb="red"'),
    ],
    ids=["Strict Open XML", "empty fill", "unknown font", "unknown colour"],
)
def test_a_workbooks_dialect_and_styles_change_nothing(tmp_path, edit):
    table = pd.DataFrame({"name": ["a", "b"], "value": [1.5, 2], "day": pd.Timestamp("2020-03-04")})
    table.to_excel(path := tmp_path / "pairs.xlsx", index=False)
    with zipfile.ZipFile(path) as book:
        assert any(edit(book.read(name)) != book.read(name) for name in book.namelist())
    read = read_table(rewritten(path, edit), {"name": str, "value": float})
    assert read.to_numpy().tolist() == [
        ["a", 1.5, "2020-03-04 00:00:00"],
        ["b", 2, "2020-03-04 00:00:00"],
    ]


def test_a_formula_counts_once_it_has_been_computed(tmp_path):
    book = Workbook()
    for row in [list(KINDS), ["a", 1, 12.125], ["b", 2, "=1+1"], ["c", 3, "12,5"]]:
        book.active.append(row)
    book.save(path := tmp_path / "pairs.xlsx")
    with pytest.raises(InputError, match=r"row 3, column cue: .* found '=1\+1'"):
        read_table(path, KINDS, answers=["cue"])
    computed = rewritten(path, lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", xml))
    assert read_table(computed, KINDS)["cue"].tolist() == [12.125, 2, 12.5]
    with pytest.raises(InputError, match="not a readable xlsx"):
        read_table(rewritten(path, lambda xml: xml[:-150]), KINDS)


def test_a_summary_row_is_not_taken_for_data(read):
    with pytest.raises(BadInput, match="'Total' looks like a summary") as error:
        read(",name,trial,cue\n,a,1,2\n,b,3,4\nTotal,both,4,6\nMean:,both,2,3\n")
    assert [problem.row for problem in error.value.problems] == [4, 5]
    assert len(read("name,trial,cue\nTotal,1,2\nmean,1,4\nmean,2,5\n")) == 3


def test_rows_without_an_answer_are_counted(read):
    table = read(CLEAN.replace("1.5", "NA"), answers=["cue"])
    assert table.to_numpy().tolist() == ROWS[1:]
    assert table.attrs["blank"] == 1


@pytest.mark.parametrize("columns", [{"Subject ID": "name"}, {"name": "Subject ID"}])
def test_columns_maps_names(read, columns):
    assert read(CLEAN.replace("name", "Subject ID"), columns=columns).to_numpy().tolist() == ROWS


def test_a_mapped_column_displaces_one_that_has_our_name(read):
    table = read("name,trial,step,cue\na,17,1,2\n", columns={"step": "trial"})
    assert table["trial"].tolist() == [1]
    assert table["trial (original)"].tolist() == [17]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1234", '"1,234"'), r"row 4, column cue: .*thousands"),
        (SEMICOLONS.replace("1234", "1.234"), r"row 4, column cue: .*thousands"),
        (CLEAN.replace("1234", '"1,234.5"'), r"row 4, column cue: expected a number"),
        (CLEAN.replace("1.5", "1,5"), r"row 2: expected 3 cells.*decimal comma"),
        (CLEAN.replace("1.5", "inf"), r"row 2, column cue: expected a number"),
        (CLEAN.replace("1.5", "1e999"), r"row 2, column cue: expected a number"),
        (CLEAN.replace("1.5", "NA"), r"row 2, column cue: expected a value, found 'NA'"),
        (CLEAN.replace(",2,", ",2.5,"), r"row 3, column trial: expected a whole number"),
        (CLEAN.replace("NA,", '"NA,'), r"row 3: a quotation mark"),
        (CLEAN.replace("cue", "size"), r"row 1, column cue: expected this column"),
        ("name,trial,cue,Cue\na,1,2,3\n", r"column cue: expected one column"),
        ("name,trial,cue\n", "no rows"),
        ("name\ttrial\tcue\n1\t2\t3\t4\n2\t3\t4\t5\n", "row 2: .*name each column"),
        ("name\ttrial\tcue\na\t1\t500\nb\t2\t1.000\n", "row 3, column cue: .*thousands"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text file"),
    ],
)
def test_ambiguous_or_wrong_files_name_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


@pytest.mark.parametrize("content", ["name,trial,cue\na,1,1.234\n", "name;trial;cue\na;1;1,234\n"])
def test_three_decimals_in_the_mark_that_suits_the_separator(read, content):
    assert read(content)["cue"].tolist() == [1.234]


def test_extra_columns_are_kept_without_loss(read):
    table = read("name,trial,cue,age,code,\na,1,2,31,007,\nb,2,3,NA,12,\n")
    assert table["age"].iloc[0] == 31
    assert table["code"].tolist() == ["007", "12"]
    assert read("name;trial;cue;time\na;1;2;1,04\n")["time"].tolist() == [1.04]


def test_oversized_input_is_refused_before_it_is_parsed(tmp_path, read):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 50 MB"):
        read_table(tmp_path / "big.csv", KINDS)
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        read(CLEAN + "a,1,1\n" * cells.MAX_ROWS)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("sheet.xml", bytes(cells.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(tmp_path / "big.xlsx", KINDS)


NAMES = st.text("ab1'\"=+-@,; é<", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(NAMES, st.floats(-1e9, 1e9)), min_size=1, max_size=4))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(pd.DataFrame(rows, columns=["name", "cue"]), path)
    for name, _ in csv.reader(path.read_text(encoding="utf-8-sig").splitlines()):
        assert name[0] not in "=+-@" or name[1:].isdigit()
    table = read_table(path, {"name": str, "cue": float})
    assert list(table.itertuples(index=False, name=None)) == rows
