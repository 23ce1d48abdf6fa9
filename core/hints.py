"""What help and errors suggest: a model to try, and a way to install an extra."""

from importlib import metadata

EXAMPLE_MODEL = "openai/gpt-6-sol"  # a test holds the manual to this name


def install_hint(extra: str) -> str:
    """It names the extra's own libraries: wellposed is not on PyPI, where its name could fetch a stranger's code."""
    in_clone = f"pip install '.[{extra}]' in a clone"
    try:
        declared = [line.partition(";") for line in metadata.requires("wellposed") or ()]
    except metadata.PackageNotFoundError:
        declared = []
    libraries = [f'"{library.strip()}"' for library, _, marker in declared if f'extra == "{extra}"' in marker]
    return f"run pip install {' '.join(libraries)}, or {in_clone}" if libraries else f"run {in_clone}"
