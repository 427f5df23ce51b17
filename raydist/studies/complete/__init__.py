"""One matrix and one order, from stored runs and tables of distances."""

from pathlib import Path
from typing import Any

from raydist.errors import InputError
from raydist.progress import Progress
from raydist.results.ranking import Ranking
from raydist.settings import Settings
from raydist.settings.gathering import gather
from raydist.store import open_folder
from raydist.store.results import begin_run
from raydist.studies.complete.parts import join, read_part
from raydist.studies.publishing import folder_for, publish
from raydist.studies.rank.standings import Order, standings


def complete(*sources: str | Path, config: str | Path | None = None, **options: Any) -> Ranking:
    """Assemble a distance matrix from runs' folders or tables of distances, complete it, and rank.

    The options are those of `raydist complete`, with underscores.
    """
    options |= {"sources": list(sources) or None}
    return run_complete(gather("complete", [], config, options), Progress())


def run_complete(settings: Settings, progress: Progress) -> Ranking:
    if not settings.sources:
        raise InputError("Name one or more runs' folders, or a table of distances.")
    progress.stage("Reading")
    cells, fields = join([read_part(s, settings.reading) for s in dict.fromkeys(settings.sources)])
    folder = folder_for(settings)
    if folder.location in {open_folder(source).location for source in settings.sources}:
        raise InputError(
            "--out is one of the sources, whose result it would replace. Choose another."
        )
    begin_run(folder)
    with folder.claim():
        progress.stage("Ranking")
        order = Order(settings.order, settings.strong, settings.weak)
        return publish(standings(cells, order, settings.seed, fields), folder, settings)
