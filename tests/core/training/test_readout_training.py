import numpy as np

from saliency_core.data import open_dataset
from saliency_core.training.loop import fit_model
from saliency_core.training.recipe import Recipe
from tests.support.tiny_models import READOUT, use_tiny_backbone


def test_readout_trains_on_augmented_images(study, tmp_path, tmp_path_factory):
    preprocessing = {"width": 96, "height": 64, "multiple": 16}
    recipe = Recipe(
        epochs=4,
        batch_size=4,
        data=[{"name": "study"}],
        model={"network": READOUT, "preprocessing": preprocessing, "viewing": {}},
        optimiser={"learning_rate": 0.01},
        loss={"kl": 1},
        augmentation={"flip": True},
    )
    with use_tiny_backbone(tmp_path_factory.mktemp("hub")):
        curves = fit_model(recipe, [open_dataset(study)], tmp_path / "run", tmp_path / "cache")[
            2
        ].curves
    assert curves[-1]["val_cc"] > 0.6
    assert {np.load(path).dtype.name for path in tmp_path.rglob("*.npy")} == {"uint8", "float32"}
