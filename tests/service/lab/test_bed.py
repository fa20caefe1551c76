import numpy as np
import pytest
from shapely import box, union_all

from service.errors import InputError
from service.lab.bed import cell_at, check_fits, find_origin

AREA = (40, 20, 140, 90)


@pytest.mark.parametrize("scatter", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_cells_never_overlap_or_leave_the_area(seed, scatter):
    rng, used = np.random.default_rng(seed), []
    for _ in range(80):
        corner = rng.uniform(-300, 300, 2)
        footprint = (*corner, *corner + rng.uniform(5, 30, 2))
        if origin := find_origin(footprint, AREA, used, rng if scatter else None):
            used.append(cell_at(footprint, origin))
    boxes = [box(*cell) for cell in used]
    assert len(boxes) > 10
    assert union_all(boxes).area == pytest.approx(sum(cell.area for cell in boxes))
    assert box(*AREA).buffer(1e-5).contains(union_all(boxes))


def test_equal_cells_fill_the_bed_with_no_waste():
    footprint, used = (-3, -3, 22, 7), []
    while origin := find_origin(footprint, AREA, used):
        used.append(cell_at(footprint, origin))
    assert len(used) == 4 * 7


def test_a_shape_that_cannot_fit_is_refused_with_both_sizes():
    with pytest.raises(InputError, match=r"101 x 10 mm.*100 x 70 mm"):
        check_fits((0, 0, 101, 10), AREA)
