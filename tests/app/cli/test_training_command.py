import pytest

import saliency_core
from saliency_core.base.files import write_file
from saliency_core.data import open_dataset
from saliency_core.evaluation import evaluate
from saliency_core.models import storage
from tests.support.helpers import TINY_RECIPE
from tests.support.training import read_csv_rows, write_tiny_recipe


@pytest.fixture
def recipe(tmp_path):
    return write_tiny_recipe(tmp_path)


def test_train_command_writes_accurate_exportable_model(saliency, study, recipe, tmp_path):
    assert saliency("train", "tiny.toml", "--data", tmp_path).returncode == 0
    curves = read_csv_rows(tmp_path / "runs/tiny/curves.csv")
    assert [row["epoch"] for row in curves] == list("12345678")
    assert float(curves[-1]["train_loss"]) < float(curves[0]["train_loss"]) / 2
    assert {"train_accuracy", "val_accuracy", "val_background_accuracy"} < curves[0].keys()
    torch_model = saliency_core.load("runs/tiny/model", device="cpu")
    torch_scores = evaluate(open_dataset(study), torch_model).mean
    assert torch_scores["nss"] > 3
    assert saliency("export", "runs/tiny/model").returncode == 0
    (tmp_path / "runs/tiny/model/model.safetensors").unlink()
    onnx_scores = evaluate(open_dataset(study), saliency_core.load("runs/tiny/model")).mean
    assert onnx_scores == pytest.approx(torch_scores, abs=0.02)


@pytest.mark.parametrize("name", ["curves.csv", "model/README.md", "best.pt"])
def test_train_command_keeps_foreign_files(saliency, study, recipe, tmp_path, name):
    write_file(tmp_path / "mine" / name, "mine")
    assert saliency("train", "tiny.toml", "--data", tmp_path, "-o", "mine").returncode == 1
    assert (tmp_path / "mine" / name).read_text() == "mine"


def test_overwrite_replaces_foreign_model(saliency, study, recipe, tmp_path):
    config_path = write_file(tmp_path / "mine/model" / storage.CONFIG_FILE, "mine")
    command = "train", "tiny.toml", "--data", tmp_path, "--epochs", 1, "-o", "mine"
    assert "--overwrite" in saliency(*command).stderr
    assert saliency(*command, "--overwrite").returncode == 0
    assert storage.read_config(config_path.parent) == recipe.model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "learnig_rate", "optimiser.learnig_rate: unknown key"),
        ("epochs = 8", "epochs = ", "line 2"),
        ("width = 32", "width = 30", "multiples of 4"),
        ("study", "absent", "lacks the recipe's data sets absent"),
    ],
)
def test_invalid_recipe_prints_one_line_error(saliency, tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text(TINY_RECIPE.replace(old, new))
    run = saliency("train", "bad.toml")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert message in run.stderr
