"""One self-contained HTML page from a template and figures. Users' text stays text."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib
from matplotlib import rcsetup
from matplotlib.figure import Figure

from reno_ros.files import PathLike, replacing

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#777777")
FIGURE_WIDTH = 10.0

_STYLE: Any = {
    # A channel named "$x$" is not a formula.
    "text.parse_math": False,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw the figures of a report, and write its page, inside this block."""
    with matplotlib.rc_context(_STYLE):
        yield


def new_figure(height: float) -> Figure:
    """Return a page-wide figure. The height is in inches."""
    return Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")


def write_page(path: PathLike, template: str, **values: Any) -> None:
    """Render `templates/<template>`. In it, `<img src="{{ figure | image }}">` embeds a figure."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reno_ros.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["image"] = _data_address
    page = environment.get_template(template).render(**values)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _data_address(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
