"""Simulated studies never replace real data."""

import pytest

from saliency_core import SaliencyError
from saliency_core.data.simulated import write_simulated_study


def test_simulated_study_does_not_replace_real_study(study):
    write_simulated_study(study)
    (study / "fixations.csv").write_text("mine")
    with pytest.raises(SaliencyError, match="another study"):
        write_simulated_study(study)
