"""The print that is made while nothing is known: nominal flow, varied so as to reveal the lag."""

import numpy as np

from optimizer.flow.timeline import MIN_DWELL_S
from optimizer.printing import Actions, Path, Plunger, nominal_actions

VARIATION = 0.3
HOLD_S = (0.3, 1.3)  # short holds show a thin paste's lag, and long ones a stiff paste's


def exploring_actions(path: Path, plunger: Plunger, seed: int, dry_prints: int = 0) -> Actions:
    """After dry prints it primes and pushes harder, up to a bound, as the tip may be blocked."""
    rng, nominal = np.random.default_rng(seed), nominal_actions(path)
    seconds = path.length_mm / path.speed_mm_s
    middle_s = np.cumsum(seconds) - seconds / 2
    switches_s = np.cumsum(rng.uniform(*HOLD_S, int(min(seconds.sum() / HOLD_S[0], 1e6)) + 1))
    sign = (-1.0) ** np.searchsorted(switches_s, middle_s)
    boost = min(dry_prints, 3)
    volume_ul = nominal.volume_ul * (1 + VARIATION * sign) * (1 + 0.25 * boost)
    most_ul = plunger.max_rate_ul_s * seconds
    extra_ul = (3.0 ** min(boost, 2) - 1) * np.median(nominal.volume_ul / seconds)
    prime_ul, retract_ul = nominal.prime_ul + extra_ul / 2, nominal.retract_ul + extra_ul / 2
    prime_ul[0] += extra_ul / 2  # takes up slack, and is not given back
    return Actions(
        np.minimum(volume_ul, most_ul),
        np.minimum(prime_ul, plunger.max_prime_ul),
        nominal.dwell_s + MIN_DWELL_S + 0.2 * boost,
        np.minimum(retract_ul, plunger.max_prime_ul),
    )
