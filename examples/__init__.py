"""A small model-written treebank, and the paper's toy."""

from importlib.resources import files
from pathlib import Path

NAMES = (
    "train.mrg",
    "pairs.mrg",
    "dev.mrg",
    "test.mrg",
    "bear-hugs.mrg",
    "sentences.txt",
    "run.sh",
)


def copy_examples(folder: Path) -> list[Path]:
    """Copy the example files that the folder lacks. Returns those that it has in another form."""
    folder.mkdir(parents=True, exist_ok=True)
    changed = []
    for name in NAMES:
        original, copy = files(__name__).joinpath(name).read_bytes(), folder / name
        try:
            with copy.open("xb") as stream:
                stream.write(original)
        except FileExistsError:
            if copy.read_bytes() != original:
                changed.append(copy)
        except OSError:
            copy.unlink(missing_ok=True)  # The next run would take a cut file for the user's edit.
            raise
    return changed
