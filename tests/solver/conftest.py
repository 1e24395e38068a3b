import numpy as np
import pytest

from nipype_cogmap.simulate import simulate_dataset


@pytest.fixture(scope="session")
def small_corpus():
    """Five studies, one of which misses the bottom of the brain."""
    data = simulate_dataset(n_studies=5, n_maps=120, n_conditions=30, voxel_size=12, seed=2)
    data.X[np.ix_(data.studies == 1, data.space.coordinates()[:, 2] < -20)] = np.nan
    return data


@pytest.fixture(scope="session")
def draw():
    """Maps x features with correlated noise, and a term of the given frequency and effect."""

    def draw(n_maps, n_features, frequency=0.3, effect=0.4, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(n_maps) < round(frequency * n_maps)
        networks = rng.normal(size=(n_maps, 5)) @ rng.normal(size=(5, n_features))
        signal = effect * np.outer(y, rng.normal(size=n_features))
        return (networks + signal + rng.normal(size=networks.shape)).astype(np.float32), y

    return draw
