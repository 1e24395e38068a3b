import numpy as np
import pytest
from scipy import stats
from sklearn.metrics.pairwise import nan_euclidean_distances

from nipype_cogmap.tables import read_written_table
from nipype_cogmap.validation.confounds import distances, run_confounds


def mean_distances(data, out):
    run_confounds(data, out)
    table = read_written_table(out / "corpus/distances.tsv", ["distance", "density"])
    return {
        kind: np.average(rows["distance"], weights=rows["density"])
        for kind, rows in table.groupby("pairs")
    }


def test_distances_equal_scikit_learn_with_gaps():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((6, 50)) < 0.2, np.nan, rng.normal(3, 5, (6, 50)))
    expected = nan_euclidean_distances(stats.zscore(X, axis=1, nan_policy="omit")) / np.sqrt(50)
    np.testing.assert_allclose(distances(X), expected, atol=2e-3)


@pytest.mark.parametrize("sizes", [[5] * 8, [40] * 45])
def test_maps_of_a_condition_are_closest_and_then_those_of_a_study(features, tmp_path, sizes):
    found = mean_distances(features(sizes), tmp_path)
    assert found["same contrast"] < found["same study"] < found["same label"]


def test_one_study_has_no_pair_across_studies(features, tmp_path):
    assert set(mean_distances(features([4]), tmp_path)) == {"all", "same study", "same contrast"}
