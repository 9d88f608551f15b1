"""The one figure style."""

import seaborn as sns
from matplotlib.figure import Figure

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
            "figure.constrained_layout.use": True,
            "figure.figsize": (WIDTH, 3),
            "image.cmap": "cividis",
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "text.parse_math": False,  # a $ in a user's label stays a $
        },
    )


def typeset_log_ticks(figure: Figure) -> None:
    """Matplotlib writes a log axis's powers of ten as maths, which the style turns off."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() != "linear":
                for label in axis.get_ticklabels(which="both"):
                    label.set_parse_math(r"\mathdefault" in label.get_text())
