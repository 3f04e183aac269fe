import pytest

from saliency_core.base.resources import get_resource_path
from saliency_core.training.ablation import AblationConfig, plan_runs
from saliency_core.training.recipe import Recipe


@pytest.mark.parametrize(
    "path", sorted(get_resource_path("recipes").glob("*.toml")), ids=lambda path: path.stem
)
def test_bundled_recipes_exclude_test_datasets(path):
    is_ablation = path.stem.startswith("ablation")
    recipes = (
        [run.recipe for run in plan_runs(AblationConfig.read(path))]
        if is_ablation
        else [Recipe.read(path)]
    )
    assert not {source.name for recipe in recipes for source in recipe.data} & {
        "toronto",
        "mit1003",
    }
