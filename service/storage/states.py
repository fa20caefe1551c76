"""The states of campaigns, episodes and printers, and every allowed move between them."""

from enum import StrEnum


class CampaignState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    WAITING = "waiting"
    COMPLETED = "completed"
    ABORTED = "aborted"
    FAILED = "failed"


class EpisodeState(StrEnum):
    PRINTING = "printing"  # the intent is stored, so ink may have been laid
    PRINTED = "printed"  # all of it was laid; it is yet to be photographed
    SCORED = "scored"
    UNSCORED = "unscored"  # printed, but it could not be measured
    INTERRUPTED = "interrupted"


class Role(StrEnum):
    """Why an episode was printed."""

    LEARN = "learn"
    CHECK = "check"  # the test line after a long idle
    NOMINAL = "nominal"  # the two arms of a validation
    LEARNED = "learned"
    EXPLORE = "explore"


class Hold(StrEnum):
    """Why a printer waits for an operator."""

    EMERGENCY_STOP = "emergency_stop"
    CRASH = "crash"
    PRINTER_FAULT = "printer_fault"
    BED_FULL = "bed_full"
    SYRINGE_LOW = "syringe_low"
    MATERIAL_CHANGE = "material_change"
    CLOG = "clog"
    CAMERA_FAULT = "camera_fault"
    CAMPAIGN_FAILED = "campaign_failed"
    ZEROING = "zeroing"  # a campaign came due while somebody had a gauge under the tip
    RESTORED = "restored"  # from a backup, which knows nothing of what was printed since


class ScheduleState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    FINISHED = "finished"
    CANCELLED = "cancelled"


class CommandState(StrEnum):
    PENDING = "pending"
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"
    EXPIRED = "expired"


# Under these the position is unknown and nothing may move. Under the rest an operator may jog and purge.
MOTION_HOLDS = frozenset({Hold.EMERGENCY_STOP, Hold.CRASH, Hold.PRINTER_FAULT, Hold.RESTORED})

_C, _E = CampaignState, EpisodeState
TRANSITIONS: dict[StrEnum, frozenset[StrEnum]] = {
    _C.QUEUED: frozenset({_C.RUNNING, _C.PAUSED, _C.WAITING, _C.ABORTED, _C.FAILED}),
    _C.RUNNING: frozenset({_C.QUEUED, _C.PAUSED, _C.WAITING, _C.COMPLETED, _C.ABORTED, _C.FAILED}),
    _C.PAUSED: frozenset({_C.QUEUED, _C.ABORTED}),
    _C.WAITING: frozenset({_C.QUEUED, _C.PAUSED, _C.ABORTED}),
    _C.COMPLETED: frozenset(),
    _C.ABORTED: frozenset(),
    _C.FAILED: frozenset(),
    # Nothing leads back to `printing`: ink is laid at most once.
    _E.PRINTING: frozenset({_E.PRINTED, _E.INTERRUPTED}),
    _E.PRINTED: frozenset({_E.SCORED, _E.UNSCORED}),
    _E.SCORED: frozenset(),
    _E.UNSCORED: frozenset({_E.SCORED}),  # by scoring it again
    _E.INTERRUPTED: frozenset({_E.PRINTED}),  # a worker that was cut off from the database reports late
}
UNFINISHED = tuple(state for state in CampaignState if TRANSITIONS[state])
