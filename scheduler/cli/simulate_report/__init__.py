"""A simulation as one page of HTML, with no script and nothing to fetch."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from scheduler.analysis.explain.wording import some
from scheduler.analysis.simulation.result import Comparison
from scheduler.cli import simulate_wording as wording
from scheduler.cli.simulate_report import plots
from scheduler.model.text import printable

MAX_ROWS = 25  # of each list


def render(comparison: Comparison, steps: list[str]) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"some": some, "duration": wording.duration, "grouped": "{:,}".format}
    template = files(__name__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        comparison=comparison,
        steps=steps,
        wording=wording,
        figures=wording.figures(comparison),
        plots=plots.plots_of(comparison),
        frame=plots.FRAME,
        max_rows=MAX_ROWS,
    )
