"""`raydist examples`: the files that the manual's commands read."""

import shutil
from pathlib import Path

import raydist
from raydist.cli.app import app
from raydist.errors import InputError

FOLDERS = ("examples", "jobs", "serve_configs")


@app.command()
def examples() -> None:
    """Copy the manual's example files into this folder. No file is replaced."""
    package = Path(raydist.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    home = package / "shipped" if (package / "shipped").is_dir() else package.parent
    files = [path for name in FOLDERS for path in (home / name).rglob("*.*") if path.is_file()]
    wanted = [path.relative_to(home) for path in files if path.suffix != ".pyc"]
    new = [path for path in wanted if not path.exists()]
    try:
        for path in new:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(home / path, path)
    except OSError as error:
        said = f"Can't write {error.filename}: {error.strerror}. Run this in an empty folder."
        raise InputError(said) from None
    kept = f" {len(wanted) - len(new)} were there already." if len(new) < len(wanted) else ""
    print(f"Wrote {len(new)} files into {', '.join(f'{name}/' for name in FOLDERS)}.{kept}")
