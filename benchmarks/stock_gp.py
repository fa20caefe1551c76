"""The yardstick for thinking time: BoTorch's `SingleTaskGP` with its defaults."""

import time

import numpy as np

from optimizer.printing import Floats


def stock_fit_seconds(inputs: Floats, outputs: Floats) -> float:
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from gpytorch.mlls import ExactMarginalLogLikelihood

    started = time.perf_counter()
    x, y = torch.as_tensor(inputs), torch.as_tensor(outputs)[:, None]
    model = SingleTaskGP(x, y, input_transform=Normalize(x.shape[1]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return time.perf_counter() - started


def windows_of(columns: Floats, steps: int) -> Floats:
    """Each row beside the rows before it, as a delayed-context GP takes them: (n, d) to (n, steps d)."""
    return np.hstack([np.roll(columns, back, axis=0) for back in range(steps)])
