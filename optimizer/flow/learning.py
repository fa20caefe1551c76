"""From a history of prints to a model."""

from collections.abc import Sequence

import numpy as np

from optimizer.flow import parameters as p
from optimizer.flow.changes import changed_in_one_print, changed_in_two_prints
from optimizer.flow.dynamics import simulate
from optimizer.flow.fitting import Fit
from optimizer.flow.forecasting import predict_area
from optimizer.flow.history import choose_samples, fingerprint, is_dry, reference_of, sample_of
from optimizer.flow.model import MAX_SCORES, FlowModel, Reference
from optimizer.flow.residual import fit_residual
from optimizer.flow.timeline import build_timeline
from optimizer.printing import FitError, Floats, Observation

SURPRISE = 2.0  # a print's mean squared error in standard deviations, each counted up to 4
SCORES_OF_A_PRINT = 60


def learn_model(history: Sequence[Observation], previous: FlowModel | None) -> FlowModel:
    reference, newest = reference_of(history), history[-1]
    unseen = _prints_unseen_by(previous, history)
    ancestor = None if unseen is None else previous
    warm = None if previous is None else _restated(previous, reference)
    prior_mean = np.array(ancestor.prior_mean) if ancestor else p.PRIOR_MEAN if warm is None else warm
    scores, surprises = _check_forecast(ancestor, history) if ancestor and unseen else ([], 0)
    if ancestor and not unseen:
        scores, surprises = ancestor.scores, ancestor.surprises
    since_change = ancestor and ancestor.prints_since_change and ancestor.prints_since_change + (unseen or 0)

    samples = choose_samples(history, reference, (since_change or len(history)) - 1)
    if not samples:
        raise FitError("The camera could measure no segment yet, so there is nothing to learn from.")
    # Once ink has been seen, a dry print says that the tip was blocked or the syringe empty, and no more.
    samples = [sample for sample in samples if sample.area_mm2.any()] or samples
    fill = float(np.clip(newest.plunger.fill, 0, 1))
    fit = Fit(samples, prior_mean, fill).run(warm, search=not ancestor or len(samples) <= 2 or surprises >= 2)
    recent = None
    if len(samples) > 2 and samples[-2].load == samples[-1].load and (surprises >= 2 or not ancestor):
        recent = changed_in_two_prints(fit, fill)
    elif len(samples) > 2 and surprises and ancestor:
        before = _restated(ancestor, reference)
        before[p.LAG] += before[p.FILL_EXPONENT] * p.fill_term(fill, ancestor.fill)
        recent = changed_in_one_print(fit, before, fill)
    if recent:
        fit, since_change, surprises, ancestor = recent, recent.samples[0].age + 1, 0, None

    segments = sum(int(np.count_nonzero(~np.isnan(each.width_mm))) for each in history)
    dry = [is_dry(each) for each in history if not np.isnan(each.width_mm).all()]
    return FlowModel(
        format=1,
        planner="flow",
        reference=reference,
        parameters=dict(zip(p.NAMES.tolist(), fit.parameters.tolist(), strict=True)),
        root=fit.covariance_root().round(7).tolist(),
        prior_mean=fit.prior_mean.tolist(),
        noise=fit.noise,
        residual=fit_residual(fit, ancestor.residual if ancestor else None, segments),
        fill=fill,
        load=newest.plunger.load,
        start=_next_start(fit, newest, reference),
        largest_prime_ul=max(float(np.max(np.abs(each.actions.prime_ul))) for each in history),
        prints=len(history),
        segments=segments,
        prints_since_change=since_change or None,
        dry_prints=sum(dry),
        informed=not all(dry),
        newest=fingerprint(newest),
        scores=scores,
        surprises=surprises,
    )


def _prints_unseen_by(model: FlowModel | None, history: Sequence[Observation]) -> int | None:
    """None if the model was not learned from this history, but on another set-up."""
    ages = range(len(history) if model else 0)
    return next((age for age in ages if model and fingerprint(history[~age]) == model.newest), None)


def _restated(model: FlowModel, reference: Reference) -> Floats:
    """Its parameters at another reference flow."""
    values = model.values
    values[p.LAG] += (np.exp(-values[p.EXPONENT]) - 1) * np.log(
        reference.flow_ul_s / model.reference.flow_ul_s
    )
    return np.clip(values, p.LOW, p.HIGH)


def _check_forecast(model: FlowModel, history: Sequence[Observation]) -> tuple[list[float], int]:
    """Adds the errors of the newest print, which the model has not seen, to those that scale its bands."""
    sample = sample_of(history, 0, model.reference)
    if not len(sample.rows) or not model.informed:
        return model.scores, model.surprises
    area_mm2, sd_mm2 = predict_area(model, sample.timeline, history[-1].plunger, sample.amounts)
    scores = np.minimum(np.abs(sample.area_mm2 - area_mm2[sample.rows]) / sd_mm2[sample.rows], 100)
    surprise = np.mean(np.minimum(scores, 4) ** 2)
    # A bubble or a change says nothing of the usual print, and early models of none that follow them.
    usual = surprise < 4 * SURPRISE and model.prints >= 2
    added = scores[:: -(-len(scores) // SCORES_OF_A_PRINT)].round(2).tolist() if usual else []
    return (model.scores + added)[-MAX_SCORES:], model.surprises + 1 if surprise > SURPRISE else 0


def _next_start(fit: Fit, newest: Observation, reference: Reference) -> float:
    values = np.append(fit.parameters, fit.values(-1)[p.START] if fit.samples[-1].age == 0 else 0.0)
    timeline = build_timeline(newest.path, newest.plunger, reference)
    left = simulate(values[None], timeline.moves, timeline.amounts(newest.actions))[0, -1]
    return float(np.clip(values[p.START_BIAS] + values[p.START_CARRY] * left, -20, 2))
