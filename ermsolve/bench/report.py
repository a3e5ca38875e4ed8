"""The report: one self-contained page, made from records alone."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from importlib import resources
from pathlib import Path
from statistics import median
from string import Template

from ermsolve import plots
from ermsolve.basics.atomic import replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted
from ermsolve.bench import profiles, tables
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Heading, Picture, Tabular
from ermsolve.bench.records import Record
from ermsolve.bench.studies import study
from ermsolve.bench.suite import finished_studies
from ermsolve.bench.tables import tidy

_IDLE = 0.9  # of the wall time; a run with less CPU time had to wait for the processor
_TIMED = 0.5  # seconds from which the system's CPU clock is fine enough to tell


def write_report(folder: Path) -> Path:
    """Write report.html, records.csv and figures/ for every study with records in the folder."""
    found = finished_studies(folder)
    if not found:
        raise InputError(f"there are no records in {folder / 'records'}; run without --redraw")
    (folder / "figures").mkdir(exist_ok=True)
    sections = {name: (_title(name, r), _blocks(name, r)) for name, r in found.items()}
    text = _page("ermsolve benchmarks", sections, found, folder)
    for picture in (b for _, blocks in sections.values() for b in blocks if isinstance(b, Picture)):
        picture.figure.set_layout_engine("none")  # saving the SVG has laid it out
        for suffix in ("png", "pdf"):
            plots.save(picture.figure, folder / "figures" / f"{picture.name}.{suffix}")
    with replacing(folder / "records.csv") as scratch:
        scratch.write_text(tables.as_csv(tidy(found)), "utf-8")
    with replacing(folder / "report.html") as scratch:
        scratch.write_text(text, "utf-8")
    return folder / "report.html"


def comparison_page(records: list[Record], summary: Tabular) -> str:
    sections: dict[str, tuple[str, list[Block]]] = {
        "profiles": ("Profiles", list(profiles.blocks(records)) if records else []),
        "runs": ("Each instance and solver", [summary]),
    }
    return _page("ermsolve comparison", sections, {"compare": records}, None)


def _page(
    heading: str,
    sections: dict[str, tuple[str, list[Block]]],
    found: dict[str, list[Record]],
    folder: Path | None,
) -> str:
    sections = sections | {"machine": ("Machine and software", list(_setting(found)))}
    links = [f'<li><a href="#{name}">{escape(t)}</a></li>' for name, (t, _) in sections.items()]
    body = [
        f'<h2 id="{name}">{escape(title)}</h2>\n' + "\n".join(_html(b, folder) for b in blocks)
        for name, (title, blocks) in sections.items()
    ]
    page = Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    return page.substitute(title=heading, contents="\n".join(links), sections="\n".join(body))


def _title(name: str, records: list[Record]) -> str:
    return study(name).TITLE + " (quick run)" * any(record.get("quick") for record in records)


def _blocks(name: str, records: list[Record]) -> list[Block]:
    try:
        blocks = list(study(name).report(records))
    except KeyError as error:
        raise InputError(f"the records of {name} lack {error}; run that study again") from None
    if failed := [record for record in records if record.get("status") in FAILED]:
        keys = ["instance", "solver", "status", "reason"]
        caption = f"{counted(len(failed), 'run')} failed. None of them counts as solved."
        blocks.append(Tabular(keys, [[record[key] for key in keys] for record in failed], caption))
    return blocks


def _setting(found: dict[str, list[Record]]) -> Iterator[Block]:
    settings: dict[str, list[str]] = {}
    for name, records in found.items():
        for text in dict.fromkeys(map(_machine, records)):
            settings.setdefault(text, []).append(name)
    for text, names in settings.items():
        yield f"{', '.join(names)}: {text}" if len(settings) > 1 else text
    everything = [record for records in found.values() for record in records]
    yield Finding(_audit(everything))
    yield from map(Finding, _load(everything))


def _load(records: Sequence[Record]) -> Iterator[str]:
    """Whether the wall times, on which the limits and the fits rest, can be trusted."""
    runs = [r for r in records if r.get("cpu_seconds") and r["threads"] == 1]
    if shares := [r["cpu_seconds"] / r["seconds"] for r in runs if r["seconds"] >= _TIMED]:
        share = median(shares)
        text = f"In runs of {_TIMED} s or more, the median CPU time is {share:.0%} of wall time."
        yield text + " The machine was busy, so the wall times are too long." * (share < _IDLE)


def _machine(record: Record) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    return f"{record['cpu']}, {counted(record['cores'], 'core')}, {record['system']}; {versions}."


def _audit(records: Sequence[Record]) -> str:
    statuses = [record["status"] for record in records if "data_hash" in record]
    wrong = statuses.count("wrong")
    return (
        f"Of {counted(len(statuses), 'timed run')}, {wrong or 'none'} made a claim that the "
        "recount or another solver refutes, and "
        f"{sum(status in FAILED for status in statuses) - wrong or 'none'} failed in another way, "
        "as by a crash or a lack of memory."
    )


def _html(block: Block, folder: Path | None) -> str:
    match block:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Finding(text):
            return f'<p class="finding">{escape(text)}</p>'
        case Tabular(caption=caption):
            return _captioned(f'<div class="table">{tables.as_html(block)}</div>', caption)
        case Picture(name, figure, caption):
            svg = plots.rendered(figure, "svg")
            if folder:
                with replacing(folder / "figures" / f"{name}.svg") as scratch:
                    scratch.write_bytes(svg)
            source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            return _captioned(f'<img src="{source}" alt="{escape(caption)}">', caption)
    return f"<p>{escape(block)}</p>"


def _captioned(html: str, caption: str) -> str:
    return f"<figure>{html}<figcaption>{escape(caption)}</figcaption></figure>"
