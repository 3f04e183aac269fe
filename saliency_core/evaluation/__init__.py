"""Evaluation of models, directories of maps and the human ceiling on a data set."""

from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.results import Result
from saliency_core.evaluation.scoring import evaluate, evaluate_all
from saliency_core.evaluation.sources import HUMAN

__all__ = ["HUMAN", "MapFolder", "Result", "evaluate", "evaluate_all"]
