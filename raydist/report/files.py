"""Writing a stored run's tables into its folder."""

from contextlib import suppress
from pathlib import Path

from raydist.errors import InputError
from raydist.evidence.stored import stored_evidence
from raydist.hashing import file_digest
from raydist.report.export import blinded_sheet, encoded, tables
from raydist.store import RunFolder, open_folder
from raydist.store.results import stored_result


def export(location: str, format: str) -> list[str]:
    """Write a run's tables and its blinded sheet. Returns a line to print for each file."""
    result = stored_result(folder := open_folder(location))
    if not result.transcript:
        raise InputError(
            f"{location} holds a result with no answers. Run the study that has them again: "
            "that costs nothing."
        )
    with folder.claim():
        if not (evidence := stored_evidence(result, folder, traits=True)):
            raise InputError(
                f"{location} lacks its store.sqlite, or this study's records in it. Copy the run's "
                "whole folder, or run the study's command again."
            )
        noise = result.shared_noise
        files = {f"{name}.{format}": frame for name, frame in tables(evidence, noise).items()}
        files["blinded.csv"] = blinded_sheet(evidence, result.transcript)
        said = []
        for name, frame in files.items():
            if frame.height:
                used = write_beside(folder, name, encoded(frame, Path(name).suffix[1:]))
                said.append(f"{folder.location}/{used}: {frame.height:,} rows")
        return said


def write_beside(
    folder: RunFolder, name: str, content: bytes, home: RunFolder | None = None
) -> str:
    """Write a file, and return its name: a new one, if someone has edited the file or put it there.

    `home` is the claimed run whose store knows which files are raydist's, if that is not `folder`.
    """
    wanted, number = Path(name), 1
    with (home or folder).store() as store:
        while (old := _content(folder, name)) not in (None, b"", content) and not store.get(
            "file", file_digest(old or b"")
        ):
            number += 1
            name = f"{wanted.stem}-{number}{wanted.suffix}"
        folder.write(name, content)
        store.put("file", {file_digest(content): name})
    (home or folder).save()
    return name


def _content(folder: RunFolder, name: str) -> bytes | None:
    with suppress(InputError):
        return folder.read(name)
    return None
