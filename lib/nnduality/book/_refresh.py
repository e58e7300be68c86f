"""Execute notebooks and store their outputs, so that an unchanged result changes no byte."""

import argparse
import base64
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

_COVER = "fig-s1-1"  # the README's picture


def refresh(path: Path) -> nbformat.NotebookNode:
    """Rewrite one notebook. If a cell fails, the file is left as it was."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        timeout=600,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
    }
    nbformat.write(notebook, path)
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    for path in parser.parse_args().notebooks:
        start = time.perf_counter()
        for cell in refresh(path).cells:
            if cell.id == _COVER:
                picture = base64.b64decode(cell.outputs[0].data["image/png"])
                (path.parent.parent / "cover.png").write_bytes(picture)
        print(f"{time.perf_counter() - start:5.1f} s  {path}", flush=True)


if __name__ == "__main__":
    main()
