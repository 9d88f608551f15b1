import io

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import funclearn as fl
from funclearn.files import read_table
from funclearn.report import Page, literal, plain
from funclearn.report import page as page_module

TEXT = "=<b>$\\frac$</b>"


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(page_module, "display", lambda data, **_: outputs.append(data))
    return outputs


@given(st.text("a`*_[]()<>&$\\!#", min_size=1))
def test_literal_text_survives_markdown(text):
    html = BeautifulSoup(MarkdownIt().render(f"*{'x'}* {literal(text)}"), "html.parser")
    assert [tag.name for tag in html.find_all()] == ["p", "em", "code"]
    assert html.code.text == text


def test_users_text_stays_text_in_tables(tmp_path, shown):
    Page(tmp_path).table(pd.DataFrame({TEXT: [TEXT]}), "names")
    html = BeautifulSoup(shown[0]["text/html"], "html.parser")
    assert html.th.text == html.td.text == TEXT
    assert (tmp_path / "tables" / "names.csv").read_text().split() == [f"'{TEXT}"] * 2


@pytest.mark.parametrize("simulated", [True, False])
def test_only_simulated_output_says_so(tmp_path, shown, simulated):
    page = Page(tmp_path, simulated=simulated)
    figure, axes = plt.subplots()
    axes.set(title=plain(TEXT), yscale="log")
    page.figure(figure, "plot", alt="A plot.")
    page.table(pd.DataFrame({"a": [1]}), "table")
    assert {path.suffix for path in (tmp_path / "figures").iterdir()} == {".png", ".pdf"}
    assert [text.get_text() for text in figure.texts] == ["Simulated data"] * simulated
    assert ("Simulated" in shown[1]["text/html"]) == simulated
    assert ("simulated" in pd.read_csv(tmp_path / "tables" / "table.csv")) == simulated


def test_an_attempt_reports_what_gave_no_result_but_not_bad_input(shown):
    for error in (fl.Unsupported("No pairs."), fl.NotConverged("R-hat is 2.")):
        with Page().attempt("Pairs"):
            raise error
    said = [output["text/plain"] for output in shown]
    assert said == ["Skipped: Pairs. No pairs.", "Failed: Pairs. R-hat is 2."]
    with pytest.raises(fl.InputError), Page().attempt("Pairs"):
        raise fl.InputError("Bad.")


@pytest.mark.filterwarnings("ignore::bs4.XMLParsedAsHTMLWarning")
def test_the_style_leaves_ordinary_plotting_alone():
    Page()
    figure, axes = plt.subplots()
    figure.colorbar(axes.scatter([1, 2], [0.01, 10], c=[1, 2]))
    axes.set(yscale="log", xlabel=r"$\beta$", title=plain("$5 or $10"))
    figure.tight_layout()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    plt.close(figure)
    drawn = [text.text.strip() for text in BeautifulSoup(svg.getvalue(), "html.parser")("text")]
    assert {"β", "$5 or $10"} <= set(drawn)
    assert not any("mathdefault" in text for text in drawn)


def test_a_csv_opens_in_excel_and_in_programs(tmp_path, shown):
    page, signs = Page(tmp_path), pd.DataFrame({"claim": ["b = −0.5", "2 × 10⁶"]})
    page.table(signs, "signs")
    page.table(pd.DataFrame({"b": [-0.5]}), "plain")
    path = tmp_path / "tables" / "signs.csv"
    assert path.read_bytes() == b"\xef\xbb\xbf" + "claim\nb = −0.5\n2 × 10⁶\n".encode()
    assert pd.read_csv(path).equals(signs)
    assert read_table(path, {"claim": str})["claim"].tolist() == signs["claim"].tolist()
    assert path.with_stem("plain").read_bytes() == b"b\n-0.5\n"


def test_a_named_index_is_a_column(tmp_path, shown):
    table = pd.DataFrame({"group": ["a", "b"], "y": [1, 2]}, index=[7, 9])
    page = Page(tmp_path)
    page.table(table, "plain")
    page.table(table.set_index("group"), "indexed")
    assert shown[0] == shown[1]
    assert pd.read_csv(tmp_path / "tables" / "indexed.csv").equals(table.reset_index(drop=True))


SCORES = pd.DataFrame({"group": ["a", "a", "b"], "y": [1, 3, 8]})


@pytest.mark.parametrize(
    ("table", "headings", "first"),
    [
        (SCORES.describe(), ["row", "y"], ["count", "3.00"]),
        (SCORES.groupby("group")["y"].sum(), ["group", "y"], ["a", "4"]),
        (SCORES.groupby("group").agg(["min"]), ["group", "y min"], ["a", "1"]),
        (SCORES.groupby("y").agg({"y": "count"}), ["y label", "y"], ["1", "1"]),
        (SCORES.set_index("y", drop=False), ["group", "y"], ["a", "1"]),
        (pd.concat({5: SCORES[["y"]]}), ["row", "y"], ["5", "1"]),
        (SCORES[["y"]].quantile([0.5]), ["row", "y"], ["0.50", "3.00"]),
    ],
)
def test_a_table_keeps_its_labels(tmp_path, shown, table, headings, first):
    Page(tmp_path).table(table, "labelled")
    html = BeautifulSoup(shown[0]["text/html"], "html.parser")
    assert [cell.text for cell in html("th")] == headings
    assert [cell.text for cell in html.tbody.tr("td")] == first
    assert list(pd.read_csv(tmp_path / "tables" / "labelled.csv")) == headings


@pytest.mark.parametrize(
    "place", [{"loc": "outside upper right"}, {"loc": "lower right", "bbox_to_anchor": (1, 1)}]
)
def test_a_legend_stands_clear_of_the_stamp_and_the_axes(tmp_path, place):
    page = Page(tmp_path, simulated=True)
    figure, ax = plt.subplots(layout="constrained")
    ax.plot([], color="blue", label="a line")
    ax.set_facecolor("lime")
    figure.legend(labelcolor="blue", **place)
    page.figure(figure, "stamped", "A line.")
    red, green, blue = plt.imread(tmp_path / "figures" / "stamped.png")[..., :3].transpose(2, 0, 1)
    stamp_rows, legend_rows = (red - blue > 0.5).nonzero()[0], (blue - red > 0.5).nonzero()[0]
    assert stamp_rows.max() < legend_rows.min()
    assert legend_rows.max() < (green - red > 0.5).nonzero()[0].min()
