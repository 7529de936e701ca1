"""Induce, evolve, edit and run readable treebank grammars."""

from pathlib import Path

__version__ = "0.1.0"

# In a clone, `cli`, `formats` and `examples` lie beside this folder. The wheel has them inside it.
if not (Path(__file__).parent / "cli").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
