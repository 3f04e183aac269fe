"""Comparison of variants in the slots of a page, feed or shelf."""

from saliency_core.contexts.comparison import ContextComparison, compare_in_context
from saliency_core.contexts.context import BUILT_IN_CONTEXTS, MAX_SLOTS

__all__ = ["BUILT_IN_CONTEXTS", "MAX_SLOTS", "ContextComparison", "compare_in_context"]
