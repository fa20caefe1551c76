"""The kinds of campaign. A kind chooses what to print next; the runner is the same for all."""

from service.kinds.exploring import Exploring
from service.kinds.kind import Kind, Trial, Turn
from service.kinds.learning import Learning
from service.kinds.validation import Validation

__all__ = ["KINDS", "Kind", "Trial", "Turn"]

KINDS: dict[str, Kind] = {"learn": Learning(), "validate": Validation(), "explore": Exploring()}
