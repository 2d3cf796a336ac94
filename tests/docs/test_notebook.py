from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow
NOTEBOOK = Path(__file__).parents[2] / "examples/question-to-model.ipynb"


class Watched(NotebookClient):
    """Keeps each state of a display that is updated in place."""

    updates: list[str]

    def process_message(self, message, *cell):
        if message["msg_type"] == "update_display_data":
            self.updates.append(message["content"]["data"]["text/html"])
        return super().process_message(message, *cell)


def test_the_example_runs_in_a_kernel_from_a_question_to_a_recorded_model(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    kernel = Watched(nbformat.read(NOTEBOOK, 4), timeout=120, resources={"metadata": {"path": tmp_path}})
    kernel.updates = []
    outputs = [output for cell in kernel.execute().cells for output in cell.get("outputs", ())]
    assert [output.text[:29] for output in outputs if "text" in output] == ["100 mm of rain add 0.8 tonnes"]
    assert any('<progress value="2" max="2">' in update for update in kernel.updates) and not kernel.updates[-1]
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    crawl, hits, profile, path, _, lineage, model, runs = (data["text/html"] for data in shown)
    assert "2 new" in crawl and "harvests.csv" in hits and 'class="histogram"' in profile and "JOIN" in path
    assert all(f">{name}</text>" in lineage for name in ("harvests.csv", "plots.csv", "yield-model.json"))
    assert all(words in page for words in ("fit yield to rain", "held_out", "0.73") for page in (model, runs))
    assert "└─ plots.csv  [fit yield to rain]" in shown[5]["text/plain"]
