import numpy as np
from scipy.spatial.distance import cdist, pdist

from optimizer.sampling import designs


def test_a_latin_hypercube_fills_every_slice_once():
    points = designs.latin_hypercube(17, 3, np.random.default_rng(0))
    assert (np.arange(17) == np.sort((points * 17).astype(int), axis=0).T).all()


def test_space_filling_goes_to_the_empty_half():
    rng = np.random.default_rng(0)
    taken = designs.latin_hypercube(40, 2, rng) * [0.5, 1]
    points = designs.space_filling(6, taken, rng)
    assert (points[:, 0] > 0.55).all() and pdist(points).min() > 0.2


def test_d_optimal_points_beat_every_latin_hypercube_on_the_determinant():
    rng = np.random.default_rng(0)
    taken = designs.latin_hypercube(10, 2, rng)

    def log_det(new):
        points = np.vstack([taken, new])
        return np.linalg.slogdet(np.exp(-30 * cdist(points, points, "sqeuclidean")))[1]

    rivals = [log_det(designs.latin_hypercube(20, 2, rng)) for _ in range(100)]
    assert log_det(designs.d_optimal(20, taken, rng)) > max(rivals)


def test_a_narrow_region_gets_its_share_even_with_repeated_rows():
    boxes = np.array([[[0, 0], [0.02, 1]], [[0.02, 0], [1, 1]]])
    points = designs.treed_d_optimal(30, np.full((20, 2), 0.01), boxes, np.random.default_rng(0))
    assert len(np.unique(points, axis=0)) == 30 and (points[:, 0] <= 0.02).sum() == 15
