"""What a report says, in order."""

import collections
from collections.abc import Callable, Iterator

from ..store.records import Run
from . import comparisons
from .ablations import ablations
from .analysis import Analysis, Column
from .blocks import Block, Bullets, Code, Heading, Paragraph, Picture
from .cells import hardware, seed_list
from .choosing import choices
from .scores_table import legend, scores_table
from .summary import seeds_advice, summary


def compose(analysis: Analysis) -> list[Block]:
    experiments = analysis.results.experiments
    titles = [info.title for info in experiments if info.title]
    table = scores_table(analysis)
    blocks: list[Block] = [Heading(titles[-1] if titles else "Clustering results", 1)]
    blocks += (
        [table, Paragraph(legend(analysis, table))] if table.rows else [Paragraph("No runs yet.")]
    )
    blocks += [Heading("Summary"), Bullets(list(map(summary, analysis.columns)))] * bool(table.rows)
    blocks += [
        Picture(f"scores-{number}", f"{column.title}: every seed's score, and score against time")
        for number, column in enumerate(analysis.columns, 1)
        if column.lead.methods
    ]
    blocks += comparisons.against_baseline(analysis)
    blocks += ablations(analysis)
    blocks += choices(analysis)
    blocks += comparisons.beside_papers(analysis)
    blocks += comparisons.mean_ranks(analysis)
    sections = {
        "Too close to call": [text for c in analysis.columns if (text := seeds_advice(c))],
        "Number of clusters": _by_run(analysis, chosen_counts),
        "Failed and skipped runs": _by_run(analysis, _failure),
        "Flags and warnings": _by_run(analysis, _flags),
        "Damaged files, left out": [str(path) for path in analysis.results.damaged],
        "Unreadable images, left out": [
            text for column in analysis.columns if column.info for text in column.info.skipped
        ],
        "Setup": [
            *map(_setup, analysis.columns),
            *(f"{c.title}: {text}" for c in analysis.columns if c.info for text in c.info.remarks),
            *_machines(analysis.runs),
            *dict.fromkeys(note for info in experiments for note in info.notes),
            *analysis.naming.remarks,
        ],
    }
    for title, items in sections.items():
        blocks += [Heading(title), Bullets(list(dict.fromkeys(items)))] if items else []
    if commands := dict.fromkeys(info.command for info in experiments if info.command):
        blocks += [Heading("To run it again"), Code("\n".join(commands))]
    return blocks


def _by_run(analysis: Analysis, remarks: Callable[[Run], list[str]]) -> list[str]:
    """Each remark once for each method, with the seeds that it applies to."""
    seeds = collections.defaultdict(list)
    for column in analysis.columns:
        for method, cell in column.cells.items():
            for run in cell.runs if cell.is_exact else cell.attempts:
                for text in remarks(run):
                    seeds[column.title, method, text].append(run.seed)
    return [
        f"{title}, {method}, {seed_list(found)}: {text}"
        for (title, method, text), found in seeds.items()
    ]


def _failure(run: Run) -> list[str]:
    return [] if run.status == "ok" else [f"{run.status}: {run.error}"]


def _flags(run: Run) -> list[str]:
    # These stay in the record, but say nothing about the results.
    about_code = ("DeprecationWarning:", "FutureWarning:")
    return run.flags + [text for text in run.warnings if not any(k in text for k in about_code)]


def chosen_counts(run: Run, only: int | None = None) -> list[str]:
    """For each step that chose its number of clusters: the choice, and the curve behind it."""
    return [
        f"{notes['n_clusters']} clusters have the best silhouette ("
        + ", ".join(f"{count}: {value:.3f}" for count, value in curve.items())
        + ")"
        for notes in run.notes.values()
        if (curve := notes.get("silhouette_by_n_clusters")) and only in (None, notes["n_clusters"])
    ]


def _setup(column: Column) -> str:
    run, info = column.example, column.info
    if info is None:
        return f"{column.title}: not loaded."
    is_table = len(info.shape) == 1
    noun, size = "rows" if is_table else "images", " × ".join(map(str, info.shape))
    items = f"{info.n_images:,} {noun} of {size}{' features' * is_table}"
    classes = f"{len(info.class_names)} classes" if info.class_names else "no labels"
    if info.class_names and info.n_unlabelled:
        classes += f" ({info.n_unlabelled:,} unlabelled {noun} are clustered, but not scored)"
    fitted = f"{info.n_train:,} other {noun}" if info.is_split else f"the same {noun}"
    limit = f"; a sample of at most {run.limit:,} from each split" if run.limit else ""
    return f"{column.title}: {items}, {classes}; encoders fitted on {fitted}; budget {run.budget}{limit}."


def _machines(runs: list[Run]) -> Iterator[str]:
    versions: dict[str, dict[str, None]] = collections.defaultdict(dict)
    for run in runs:
        machine = f"{hardware(run)}, {run.environment.get('threads')} for each step"
        for name, version in run.environment.get("versions", {}).items():
            versions[machine][f"{name} {version}"] = None
    for machine, libraries in versions.items():
        yield f"{machine}: {', '.join(libraries)}."
