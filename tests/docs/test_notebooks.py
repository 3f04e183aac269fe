import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.paths import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_figures(path, monkeypatch):
    # Importing Streamlit sets a backend that draws nothing, which the kernel would inherit.
    monkeypatch.delenv("MPLBACKEND", raising=False)

    def figures(notebook):
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return sum(any(kind.startswith("image/") for kind in o.get("data", {})) for o in outputs)

    notebook = nbformat.read(path, as_version=4)
    committed = figures(notebook)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": path.parent}}).execute()
    assert figures(notebook) == committed > 0
