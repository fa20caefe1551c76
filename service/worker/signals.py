"""The ways in which a worker leaves an episode early."""

from service.lab.stopping import Ending
from service.storage.states import Hold


class NeedsOperator(Exception):
    def __init__(self, reason: Hold, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class CampaignOver(Exception):
    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.message)
        self.ending = ending
