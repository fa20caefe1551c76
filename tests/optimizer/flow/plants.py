"""Syringes with other physics than the simulated rig's, and paths to print with them."""

from dataclasses import dataclass, field, replace

import numpy as np

from optimizer.printing import Actions, Observation, Path, Plunger, Purge, bead_area_mm2, bead_width_mm

PLUNGER = Plunger(max_rate_ul_s=60.0, prime_rate_ul_s=100.0, max_prime_ul=60.0, step_ul=0.07)
DT = 0.005


def make_path(widths, strokes=None, length_mm=2.0, speed_mm_s=10.0, standoff_mm=0.4):
    widths = np.asarray(widths, dtype=float)
    strokes = np.zeros(len(widths), dtype=np.int64) if strokes is None else np.asarray(strokes)
    ones = np.ones(len(widths))
    speed = float(np.median(speed_mm_s))
    flow = float(bead_area_mm2(np.median(widths), standoff_mm)) * speed
    purge = Purge(flow / 2, flow * 15 / speed, 15 / speed, flow / 2)
    travel_s = np.full(strokes[-1] + 1, 1.0)
    return Path(
        length_mm * ones, speed_mm_s * ones, widths, 0 * ones, strokes, travel_s, standoff_mm, 1e4, purge
    )


def steps_path(scale=1.0, **options):
    return make_path(scale * np.repeat([0.8, 1.2, 0.6, 1.0, 0.7], 8), **options)


def dashes_path(scale=1.0, **options):
    widths = scale * (0.9 + 0.25 * np.sin(np.arange(36) / 2.5))
    return make_path(widths, np.repeat(np.arange(4), [14, 3, 7, 12]), **options)


@dataclass
class Plant:
    """Explicit Euler at a fine step, with the dead time on the plunger's side."""

    store_s: float = 0.8  # volume stored at `flow_ul_s`, in seconds of that flow
    power: float = 1.0
    yield_ul: float = 0.0
    dead_s: float = 0.05
    gain: float = 1.0
    second_lag_s: float = 0.0
    creep: float = 0.0
    remembers_suction: bool = True
    flow_ul_s: float = 3.0
    noise_mm: float = 0.008
    bed_mm: float = 0.0  # the standoff is off by up to this, in a wave along the path
    blob: float = 1.0  # the part of the ink laid at rest that shows in the bead
    rest_s: float = 12.0
    stored_ul: float = 0.0
    crept_ul: float = 0.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def widths(self, path, plunger, actions):
        """The true widths, and the actions as rounded."""
        purge, rate = path.purge, plunger.prime_rate_ul_s
        moves = [(purge.prime_ul, None), (purge.volume_ul, purge.duration_s), (-purge.retract_ul, None)]
        segments, primes, retracts = [], [], []
        for stroke, travel_s in enumerate(path.travel_s):
            primes.append(len(moves) + 1)
            moves += [(0, travel_s), (actions.prime_ul[stroke], None), (0, actions.dwell_s[stroke])]
            for index in np.flatnonzero(path.stroke == stroke):
                segments.append(len(moves))
                moves.append((actions.volume_ul[index], path.length_mm[index] / path.speed_mm_s[index]))
            retracts.append(len(moves))
            moves.append((-actions.retract_ul[stroke], None))
        pushed = np.round(np.cumsum([0] + [move[0] for move in moves]) / plunger.step_ul) * plunger.step_ul
        volumes = np.diff(pushed)
        seconds = [
            abs(v) / rate if move[1] is None else move[1] for v, move in zip(volumes, moves, strict=True)
        ]
        edges = np.append(0, np.cumsum(seconds))
        clock = np.arange(0, edges[-1] + self.rest_s, DT)
        out = self._flow(np.diff(np.interp(clock - self.dead_s, edges, pushed)))
        laid = np.diff(np.interp(edges, clock, np.append(0, np.cumsum(out))))
        primes, retracts = np.array(primes), np.array(retracts)
        laid[primes + 2] += self.blob * (laid[primes] + laid[primes + 1])
        laid[retracts - 1] += self.blob * laid[retracts]
        area = np.maximum(self.gain * laid[segments] / path.length_mm, 0)
        rounded = Actions(volumes[segments], volumes[primes], actions.dwell_s, -volumes[retracts])
        wave = np.sin(np.cumsum(path.length_mm) / 15 + self.rng.uniform(0, 2 * np.pi))
        return bead_width_mm(area, path.standoff_mm + self.bed_mm * wave), rounded

    def _flow(self, pushes):
        out, flow, stored, crept = [], 0.0, self.stored_ul, self.crept_ul
        for push in pushes.tolist():
            excess = max(stored - self.yield_ul, 0.0) / (self.store_s * self.flow_ul_s)
            leaving = self.flow_ul_s * excess**self.power * DT
            creeping = (self.creep * stored - crept) * DT / 2.0
            stored, crept = stored + push - leaving - creeping, crept + creeping
            stored = stored if self.remembers_suction else max(stored, 0.0)
            flow += (leaving - flow) * min(1.0, DT / max(self.second_lag_s, DT))
            out.append(flow)
        self.stored_ul, self.crept_ul = stored, crept
        return out

    def observe(self, path, plunger, actions):
        """The observation, and the RMS error of the true widths."""
        true_mm, rounded = self.widths(path, plunger, actions)
        seen_mm = np.where(
            true_mm < 0.1, 0, np.abs(true_mm + self.rng.normal(0, self.noise_mm, len(true_mm)))
        )
        observation = Observation(path, plunger, rounded, seen_mm, -np.abs(seen_mm - path.target_mm))
        return observation, float(np.sqrt(np.mean((true_mm - path.target_mm) ** 2)))


@dataclass
class Campaign:
    planner: object
    plant: Plant
    plunger: Plunger = PLUNGER
    model: dict | None = None
    history: list = field(default_factory=list)

    def print(self, path, spoil=None):
        """One episode, and its error. `spoil` alters the measured widths."""
        self.plan = self.planner.plan(self.model, path, self.plunger, len(self.history))
        observation, error_mm = self.plant.observe(path, self.plunger, self.plan.actions)
        self.history.append(
            replace(observation, width_mm=spoil(observation.width_mm)) if spoil else observation
        )
        self.model = self.planner.learn(self.history, self.model)
        return error_mm


PLANTS = {
    "linear": {},
    "thin": {"store_s": 0.12, "dead_s": 0.02},
    "power law": {"store_s": 3.0, "power": 2.5, "gain": 0.6},
    "yield stress": {"store_s": 2.0, "power": 1.8, "yield_ul": 5.0, "gain": 1.4},
    "forgets suction": {"store_s": 1.0, "power": 1.5, "yield_ul": 1.0, "remembers_suction": False},
    "two lags": {"store_s": 1.0, "second_lag_s": 0.2},
    "creep": {"store_s": 1.5, "power": 1.5, "creep": 0.8},
    "long dead time": {"store_s": 0.6, "dead_s": 0.6},
    "stiff": {"store_s": 7.0, "power": 2.2, "yield_ul": 6.0, "dead_s": 0.2, "creep": 0.2},
}
