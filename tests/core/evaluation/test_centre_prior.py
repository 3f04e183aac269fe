import pytest

from saliency_core.data import open_dataset
from saliency_core.evaluation.centre_prior import CrossImageFixations


def test_prior_and_negatives_exclude_the_scored_image(study):
    header = "image,subject,x,y\n"
    (study / "fixations.csv").write_text(header + "000,0,5,5\n001,0,90,60\n002,0,90,60\n")
    dataset = open_dataset(study)
    others = CrossImageFixations(dataset.samples)
    assert others.get_negatives(dataset[0]).astype(int).tolist() == [[90, 60]] * 2
    prior = others.compute_centre_prior(dataset[0])
    assert prior.sum() == pytest.approx(1)
    assert prior[5, 3] < 0.02 / prior.size < prior[60, 60]
