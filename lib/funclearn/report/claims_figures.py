"""The claims page: its opening sentences, its two figures and its shorter tables."""

from collections.abc import Iterator

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from funclearn.claims.intervals import format_bf
from funclearn.claims.replication import NOT_AVAILABLE
from funclearn.claims.verdicts import (
    CONSISTENT,
    DIFFERS,
    NEEDS_DATA,
    OPEN,
    RECONSTRUCTED,
    REPRODUCED,
    VERDICTS,
)
from funclearn.datasets.published import DOOZANDEH, JONES, Printed
from funclearn.report.page import literal
from funclearn.report.style import COLOURS, GREY, WIDTH

VERDICT_COLOURS = {
    REPRODUCED: COLOURS[2],
    RECONSTRUCTED: COLOURS[0],
    CONSISTENT: COLOURS[5],
    DIFFERS: COLOURS[1],
    OPEN: COLOURS[3],
    NEEDS_DATA: "#D0D0D0",
}


def headline(claims: pd.DataFrame) -> str:
    """The answer in Markdown: a paragraph for each paper, an open question and a replication."""
    jones, doozandeh = (claims[claims.paper == paper] for paper in (JONES, DOOZANDEH))
    j, d = (p.verdict.value_counts().reindex(VERDICTS, fill_value=0) for p in (jones, doozandeh))
    of_task = ((jones.topic == "Task") & (jones.verdict == REPRODUCED)).sum()
    paragraphs = [
        f"**Doozandeh: we recompute {d[REPRODUCED] + d[RECONSTRUCTED]} of {len(doozandeh)} printed "
        f"results**, {d[RECONSTRUCTED]} of them with details that we inferred from those results. "
        f"Another {d[CONSISTENT]} are consistent with the paper's other numbers, {d[NEEDS_DATA]} "
        f"need the participants' data, and {_differ(d[DIFFERS])}.",
        f"**Jones et al.: {j[NEEDS_DATA]} of {len(jones)} printed results need the raw data.** "
        "We could not find it, so we can neither confirm nor refute the findings. We reproduce "
        f"{of_task} facts about the task, {j[CONSISTENT]} results are consistent with the paper's "
        f"other numbers, and {_differ(j[DIFFERS])}.",
    ]
    factors = jones[jones.topic == "Bayes factors"]
    if j[OPEN]:
        learning = factors.verdict[factors.key.str.contains("/passive/")]
        count = (learning == OPEN).sum()
        share = "all" if count == len(learning) else f"{count} of the"
        paragraphs.append(
            f"**An open question:** {j[OPEN]} of Jones et al.'s {len(factors)} regression Bayes "
            "factors do not match what their printed intervals and prior imply, by an approximate "
            f"check. They include {share} {len(learning)} that compare "
            "active with passive learning."
        )
    given = claims.replication[claims.replication.fillna("") != ""]
    if len(given):
        values = (~given.str.startswith(NOT_AVAILABLE)).sum()
        paragraphs.append(f"**Your replication** gives a value for {values} of these results.")
    return "\n\n".join(paragraphs)


def _differ(count: int) -> str:
    return {0: "none differs", 1: "1 differs"}.get(count, f"{count} differ")


def shown(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Some columns under readable headers; by default the claim, both values and the verdict."""
    columns = columns or ("claim", "published", "ours", "verdict")
    table = rows[list(columns)].replace({"": "–"})
    table = table.replace({" / ": ", ", ": effect$": ""}, regex=True)
    return table.rename(columns=str.capitalize)


def tests_table(claims: pd.DataFrame) -> pd.DataFrame:
    """A row per paired test, with each printed number before ours."""
    rows = claims[claims.topic == "Paired tests"]
    name = rows.claim.str.split(": ", expand=True)
    cells = rows.published + (" (" + rows.ours + ")").where(rows.ours != "", "")
    table = cells.groupby([name[0], name[1]], sort=False).first().unstack(sort=False)
    checked = rows.verdict[rows.ours != ""].groupby(name[0])
    table["Verdict"] = checked.agg(lambda verdicts: ", ".join(verdicts.unique()))
    return _unbroken(table.rename_axis(index="Test", columns=None).reset_index())


def trials_table(claims: pd.DataFrame) -> pd.DataFrame:
    """A row per trial of Table 2: the curve and the three predictions, printed and ours."""
    rows = claims[claims.topic.isin(["Curves", "The model's predictions"])]
    records = []
    for trial, own in rows.groupby(rows.claim.str.extract(r"(\d+)")[0].astype(int)):
        curve, values = own[own.topic == "Curves"].iloc[0], own[own.topic != "Curves"]
        predictions = [", ".join(values[side]) or "–" for side in ("published", "ours")]
        verdict = ", ".join(own.verdict.unique())
        records.append((trial, f"{curve.published} ({curve.ours})", *predictions, verdict))
    headers = ["Trial", "Curve (ours)", "Printed predictions", "Our predictions", "Verdict"]
    return pd.DataFrame(records, columns=headers)


def bayes_factor_table(implied: pd.DataFrame) -> pd.DataFrame:
    """Each reading's Bayes factor, and in brackets the most that rounding allows."""
    readings = {"sd_100": "SD 100", "sd_10": "SD 10", "flat": "Flat", "ceiling": "Ceiling"}
    table = shown(implied, "effect", "printed")
    for name, header in readings.items():
        value, most = (implied[column].map(format_bf) for column in (name, f"{name}_high"))
        table[header] = value + " (" + most + ")"
    return _unbroken(table.assign(Verdict=implied.verdict))


def _unbroken(table: pd.DataFrame) -> pd.DataFrame:
    """Keep a bound on one line with its sign."""
    return table.replace(r"([<>]) ", "\\1\N{NO-BREAK SPACE}", regex=True)


def verdict_figure(claims: pd.DataFrame) -> Figure:
    """How many results of each topic got each verdict."""
    figure, axes = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 2.9), sharex=True)
    for ax, (paper, rows) in zip(axes, claims.groupby("paper", sort=False), strict=True):
        counts = pd.crosstab(rows.topic, rows.verdict)
        counts = counts.reindex(index=rows.topic.unique(), columns=VERDICTS, fill_value=0)
        for verdict, colour in VERDICT_COLOURS.items():
            n, left = counts[verdict], counts.cumsum(axis=1)[verdict] - counts[verdict]
            bars = ax.barh(counts.index, n, left=left, color=colour, label=verdict)
            ink = "white" if verdict == RECONSTRUCTED else "black"
            ax.bar_label(bars, [k or "" for k in n], label_type="center", color=ink, fontsize=7)
        ax.set(title=paper, xlabel="Printed results")
        ax.invert_yaxis()
        ax.tick_params(axis="y", length=0)
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=6, handlelength=1)
    return figure


def bayes_factor_figure(implied: pd.DataFrame) -> Figure:
    """Printed Bayes factors beside those that the intervals imply; bars span the rounding."""
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 1 + 0.4 * len(implied)))
    y, limits = np.arange(len(implied)), (1e-3, 1e4)
    readings = {
        "sd_100": ("Prior SD 100", COLOURS[0], "o", -0.33),
        "sd_10": ("Prior SD 10", COLOURS[5], "s", -0.2),
        "flat": ("Flat prior", COLOURS[2], "D", 0.2),
        "ceiling": ("Ceiling", GREY, "|", 0.33),
    }
    for name, (label, colour, marker, offset) in readings.items():
        ax.hlines(y + offset, implied[f"{name}_low"], implied[f"{name}_high"], colour, linewidth=1)
        size = 6 if marker == "|" else 4
        ax.plot(implied[name], y + offset, marker, color=colour, ms=size, mew=1.2, label=label)
    printed = np.array([Printed.parse(text).value for text in implied.printed])
    bound = implied.printed.str.startswith(">").to_numpy()
    ax.plot(printed[~bound], y[~bound], "*", color=COLOURS[1], ms=9, label="Printed")
    ax.plot(printed[bound], y[bound], ">", color=COLOURS[1], ms=7, label="Printed as more than")
    for row in y[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.08, linewidth=0)
    ax.axvline(1, color=GREY, linewidth=0.8, linestyle=":")
    ax.set(
        xscale="log", xlim=limits, ylim=(len(y) - 0.5, -0.5), xlabel="Bayes factor for the effect"
    )
    ax.set_yticks(y, implied.effect)
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.minorticks_off()
    figure.legend(loc="outside lower center", ncols=6, handletextpad=0.2, columnspacing=1)
    return figure


def replication_tables(claims: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame | None]]:
    """For each topic that a replication touches: a heading, and a table or why there is none."""
    touched = claims[claims.replication != ""]
    for (paper, topic), rows in touched.groupby(["paper", "topic"], sort=False):
        heading = f"**{topic} ({paper})**"
        if rows.replication.str.startswith(NOT_AVAILABLE).all():
            yield f"{heading}: {', '.join(map(literal, rows.replication.unique()))}", None
        else:
            scale = ["scale"] if (rows.scale != "").any() else []
            table = shown(rows, "claim", "published", "replication", *scale)
            yield heading, _unbroken(table.rename(columns={"Replication": "Yours"}))
