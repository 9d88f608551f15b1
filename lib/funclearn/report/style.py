"""The one figure style."""

import seaborn as sns

# Okabe and Ito's colour-blind-safe set: blue, vermilion, green, orange, purple, sky, yellow.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442"]
GREY = "#767676"
WIDTH = 7.5  # inches; a page shows 100 pixels to the inch


def use_style() -> None:
    sns.set_theme(
        context="paper",
        style="ticks",
        palette=COLOURS,
        font="DejaVu Sans",
        rc={
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "axes.linewidth": 0.8,
            "figure.figsize": (WIDTH, 3),
            "image.cmap": "cividis",
            "legend.frameon": False,
            "pdf.fonttype": 42,
        },
    )


def plain(text: object) -> str:
    """A label that Matplotlib shows as it is, though a user's text may hold dollar signs."""
    return str(text).replace("$", r"\$")
