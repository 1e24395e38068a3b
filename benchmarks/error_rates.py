"""How often a term with no meaning is called significant, and how many real terms are found.

python -m benchmarks.error_rates [forward] [chance] [images]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, show
from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.forward.conditions import Conditions
from nipype_cogmap.forward.correction import Statistics
from nipype_cogmap.forward.mixed import fit_conditions
from nipype_cogmap.forward.model import fit_forward
from nipype_cogmap.forward.scales import map_scales
from nipype_cogmap.reverse.significance import weight_tests
from nipype_cogmap.settings.forward import ForwardSettings
from nipype_cogmap.settings.reverse import DecoderSettings
from nipype_cogmap.settings.scores import ScoreSettings
from nipype_cogmap.settings.significance import SignificanceSettings
from nipype_cogmap.simulate import CENTRES, simulate_dataset
from nipype_cogmap.validation.fit import predict_fold
from nipype_cogmap.validation.folds import make_folds
from nipype_cogmap.validation.scores import score_predictions

ALPHA = 0.05
# Each null: the number of studies drawn (None for all), and how many of n conditions get the term.
NULLS = {
    "a quarter of the conditions": (None, lambda n: n // 4),
    "5 whole studies": (5, lambda n: n),
    "half the conditions of 6 studies": (6, lambda n: n // 2),
    "one condition in each of 3 studies": (3, lambda n: 1),
}


def brainpedia():
    folder = SHARED / "brainpedia"
    maps, labels, ontology = (
        pd.read_csv(folder / f"{name}.tsv", sep="\t", dtype=str)
        for name in ("maps", "annotations", "ontology")
    )
    present = maps.merge(labels, how="left")["terms"].str.get_dummies(";")
    ontology = ontology[ontology["term"].isin(present)]
    Y = present[ontology["term"]].to_numpy(bool)
    X = np.load(folder / "features.npy").astype(np.float32)
    return Dataset(X, maps, None, Y, tuple(ontology["term"]), tuple(ontology["category"]))


def meaningless(studies, null, n, rng):
    """Conditions x `n` random terms."""
    n_studies, size = NULLS[null]
    groups = studies if n_studies else np.zeros_like(studies)
    Y = np.zeros((len(studies), n), bool)
    for y in Y.T:
        for group in rng.choice(groups.max() + 1, n_studies or 1, replace=False):
            own = np.flatnonzero(groups == group)
            y[rng.choice(own, size(len(own)), replace=False)] = True
    return Y


def with_terms(data, Y):
    """The dataset with these terms per condition instead of its own, each in its own category."""
    names = tuple(f"random {i}" for i in range(Y.shape[1]))
    return replace(data, Y=Y[data.conditions], terms=names, categories=names)


def forward_errors(data, Y, robust=True):
    """Whether each column of `Y`, added to the real design, is significant anywhere."""
    conditions = Conditions.of(data)
    means = conditions.means(data.X, map_scales(data.X, data.maps))
    errors = []
    for y in Y.T:
        design = np.column_stack([np.ones(len(y)), conditions.Y[:, data.decodable], y])
        fit = fit_conditions(means, conditions, design, np.eye(design.shape[1])[-1:], robust)
        errors.append(Statistics.of(*(part[:, 0] for part in fit)).significant(ALPHA).any())
    return errors


def forward_found(data, **settings):
    """The significant voxels of each tested term, with the sign of the effect."""
    outcomes = fit_forward(data, ForwardSettings(**settings)).against_rest
    return {
        term: one.statistics.significant(ALPHA) * np.sign(np.nan_to_num(one.statistics.t))
        for term, one in outcomes.items()
        if not one.reason
    }


def reverse_found(data, n_permutations=199):
    """The significant voxels of each tested term."""
    tests = weight_tests(data, SignificanceSettings(n_permutations=n_permutations))
    return {term: result[1] <= ALPHA for term, result in tests if not isinstance(result, str)}


def decoded(data):
    """The default decoder's leave-one-study-out scores."""
    settings = DecoderSettings(methods=DecoderSettings().methods[:1])
    folds = make_folds(data.maps, ("study",))
    predictions = pd.concat(predict_fold(data, fold, None, settings) for fold in folds)
    predictions = predictions.reset_index(drop=True).assign(predicted=0)
    return score_predictions(predictions, ScoreSettings())[0].set_index("term")


def percent(errors):
    return f"{np.mean(errors):.1%}"


def forward(n_draws=1000):
    """Family-wise error rates on BrainPedia."""
    data, rng = brainpedia(), np.random.default_rng(0)
    rows = {name: {"test": name} for name in ("robust", "mixed", "reverse")}
    for null in NULLS:
        Y = meaningless(Conditions.of(data).studies, null, n_draws, rng)
        for model in ("robust", "mixed"):
            rows[model][null] = percent(forward_errors(data, Y, model == "robust"))
        rows["reverse"][null] = percent(
            [v.any() for v in reverse_found(with_terms(data, Y)).values()]
        )
    for name, row in rows.items():
        found = (
            reverse_found(data, 999)
            if name == "reverse"
            else forward_found(data, forward_model=name)
        )
        row["real terms found"] = f"{sum(v.any() for v in found.values())} of {len(found)}"
    show(list(rows.values()))


def chance(n_draws=500):
    """Meaningless terms reported as decoded on BrainPedia, with the decoder refitted to each."""
    data, rng = brainpedia(), np.random.default_rng(0)
    row = {}
    for null in NULLS:
        Y = meaningless(Conditions.of(data).studies, null, n_draws, rng)
        row[null] = percent(decoded(with_terms(data, Y))["above_chance"])
    show([row])
    show(decoded(data)[["auc", "auc_needed", "p"]].reset_index().to_dict("records"))


def uneven(data, rng):
    """Add smooth study and condition effects: faint in most, as large as the maps in a few."""
    other = simulate_dataset(
        n_maps=96,
        voxel_size=abs(data.space.affine[0, 0]),
        effect=0,
        partial=False,
        seed=rng.integers(2**31),
    ).X
    fields = other - other.mean(axis=0)
    size = np.nanstd(data.X, axis=1, keepdims=True) / fields.std()
    X = data.X.copy()
    for groups in (data.studies, data.conditions):
        mixing = rng.standard_normal((groups.max() + 1, len(fields))) / np.sqrt(len(fields))
        X += size * (rng.uniform(size=(len(mixing), 1)) ** 4 * mixing @ fields)[groups]
    return replace(data, X=X)


def images(n_corpora=20, n_draws=10):
    """Error rates and power on simulated smooth images, a fresh corpus every few draws."""
    rng, rows = np.random.default_rng(0), {"forward": [], "reverse": []}
    for seed in range(n_corpora):
        options = {"n_studies": 19, "n_conditions": 131, "n_maps": 600, "voxel_size": 5}
        data = uneven(simulate_dataset(**options, seed=seed), rng)
        for null in NULLS:
            Y = meaningless(Conditions.of(data).studies, null, n_draws, rng)
            rows["forward"] += [(null, error) for error in forward_errors(data, Y)]
            rows["reverse"] += [
                (null, v.any()) for v in reverse_found(with_terms(data, Y)).values()
            ]
        xyz = data.space.coordinates()[:, None]
        near = {t: np.linalg.norm(xyz - c, axis=2).min(axis=1) for t, c in CENTRES.items() if c}
        # Beyond three standard deviations of every blob, nothing was planted.
        empty = np.min(list(near.values()), axis=0) > 24
        for name, found in (
            ("forward", forward_found(data)),
            ("reverse", reverse_found(data, 999)),
        ):
            for term in found.keys() & near.keys():
                rows[name].append(("planted terms found", (found[term][near[term] < 10] > 0).any()))
                rows[name].append(("planted terms with a stray voxel", found[term][empty].any()))
    rates = {
        name: pd.DataFrame(row).groupby(0, sort=False)[1].agg(percent) for name, row in rows.items()
    }
    show([{"test": name, **rate} for name, rate in rates.items()])


def main(parts=()):
    for part in (forward, chance, images):
        if not parts or part.__name__ in parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
