"""Width error on rendered photos, and the error of a calibration from printed marks."""

from dataclasses import replace

import numpy as np

from benchmarks.photos.cameras import photograph_marks, worst_miss_mm
from benchmarks.photos.prints import HARDSHIPS, SHAPES, Print, awful, photograph, shape, wavy
from benchmarks.photos.rival import profile_line_widths
from benchmarks.reporting import print_table, print_target
from vision import score
from vision.calibration import CalibrationError, calibrate_bed

FIRST_SEED = 2_000_000  # tests and development use lower seeds
BEADS_PX = (8, 12, 20, 40, 80, 200)
WRONG = 0.25  # of the target width


def run(full: bool) -> None:
    _even_beads(BEADS_PX if full else (8, 20), 4 if full else 1)
    _first_prints(16 if full else 2)
    _marks(4 if full else 1)


def _errors_px(photo: Print) -> np.ndarray:
    """(T, 3): with the empty photo, without it, and the rival's."""
    ours = [score([view], photo.track) for view in (photo.view, replace(photo.view, empty=None))]
    rival_mm = profile_line_widths(photo.view, photo.track, photo.pose)
    rival = (rival_mm - photo.true_mm) * photo.view.camera.px_per_mm
    return np.abs(np.column_stack([*map(photo.errors_px, ours), rival]))


def _even_beads(beads_px: tuple[int, ...], repeats: int) -> None:
    rng, rows, means = np.random.default_rng(FIRST_SEED), [], {}
    for hardship in HARDSHIPS:
        errors = []
        for bead_px in beads_px:
            # A wide bead gets a wide target too, which keeps its photo to a few megapixels.
            names = list(SHAPES) if bead_px < 80 else ["line", "square", "circle"]
            width_mm = 0.8 if bead_px < 80 else 2.0
            photos = (
                photograph(shape(name, width_mm), hardship, FIRST_SEED + int(rng.integers(10**6)), bead_px)
                for name in rng.choice(names, repeats if bead_px < 80 else 1, replace=False)
            )
            errors.append(np.vstack([_errors_px(photo) for photo in photos]))
        by_size = np.array([np.nanmean(error, axis=0) for error in errors])
        means[hardship] = by_size.mean(axis=0)
        seen = np.isfinite(np.vstack(errors)[:, :2]).mean()
        rows.append([hardship, *_px(by_size[:, 1]), *_px(means[hardship][[1, 0, 2]]), f"{seen:.1%}"])
    sizes = [f"{bead_px} px" for bead_px in beads_px]
    print_table(["conditions", *sizes, "mean", "with the empty photo", "`profile_line`", "seen"], rows)
    print_target("plain, mean error in px", means.pop("plain")[:2].max(), at_most=0.25)
    print_target("hard, mean error in px", np.mean(list(means.values()), axis=0)[:2].max(), at_most=0.5)
    worst = max(means, key=lambda hardship: means[hardship][:2].max())
    print_target(f"hardest ({worst}), mean error in px", means[worst][:2].max(), at_most=0.5)


def _first_prints(repeats: int) -> None:
    rng, rows = np.random.default_rng(FIRST_SEED + 1), []
    for hardship in HARDSHIPS:
        photos = (
            photograph(shape(name), hardship, FIRST_SEED + int(rng.integers(10**6)), 16, awful)
            for name in np.resize(rng.permutation(list(SHAPES)), repeats)
        )
        errors = np.vstack([_errors_px(photo) for photo in photos])
        wrong = [f"{share:.1%}" for share in np.mean(errors > WRONG * 16, axis=0)]
        rows.append(
            [hardship, *_px(np.nanmean(errors, axis=0)), *wrong, f"{np.isfinite(errors[:, :2]).mean():.1%}"]
        )
    columns = ("with the empty photo", "without", "`profile_line`")
    print()
    print_table(
        ["first print", *(f"{what}, {how}" for what in ("px", "wrong") for how in columns), "seen"], rows
    )


def _marks(repeats: int) -> None:
    misses_mm, refused = [], 0
    for seed, hardship in enumerate(list(HARDSHIPS) * repeats, FIRST_SEED):
        view, marks = photograph_marks(seed, hardship, wavy(np.random.default_rng(seed), 0.8))
        try:
            fit = calibrate_bed(view.image, view.empty, marks, view.anchor_mm, view.camera.lens, 20)
            misses_mm.append(worst_miss_mm(fit.camera, view.camera))
        except CalibrationError:
            refused += 1
    print_table(
        ["calibrations", "refused", "median miss, mm", "worst miss, mm"],
        [[len(misses_mm) + refused, refused, float(np.median(misses_mm)), max(misses_mm)]],
    )


def _px(errors: np.ndarray) -> list[str]:
    return [f"{error:.2f}" for error in errors]
