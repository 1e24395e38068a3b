"""The sentences of a methods paragraph that describe the saved decoder."""

from nipype_cogmap.methods import PAPER
from nipype_cogmap.reverse.model import Model
from nipype_cogmap.settings.reverse import PAPER_METHODS, DecoderSettings

_VAROQUAUX = (
    "Varoquaux G, Schwartz Y, Poldrack RA, Gauthier B, Bzdok D, Poline JB, Thirion B (2018). "
    "Atlases of cognition with large-scale human brain mapping. "
    "PLoS Computational Biology 14(11): e1006565."
)
_LOGISTIC = "L2 logistic regression, with C chosen on 10 stratified shuffle splits"
_METHODS = {
    "kernel": "a ridge regression on each standardised map and on the roots of its absolute values",
    "ridge": "a linear ridge regression on each standardised map",
    "stacked": "two levels of linear ridge regressions, of which the first opposes each term to "
    "the rest and to each sibling (after Varoquaux et al. 2018)",
    "logistic": f"a class-weighted {_LOGISTIC} (Schwartz et al. 2013)",
    "unweighted": f"an {_LOGISTIC} (Schwartz et al. 2013)",
    "naive_bayes": "Gaussian naive Bayes (Schwartz et al. 2013)",
}
_NEGATIVES = {"all": "all other maps", "category": "the maps with another term of its category"}


def describe_model(model: Model, settings: DecoderSettings) -> tuple[str, list[str]]:
    """The text, and its references."""
    sentences = []
    if model.parcels is not None:
        sentences.append(
            f"Voxels were averaged into {model.parcels.max() + 1:,} parcels by spatially "
            "constrained Ward clustering."
        )
    landmarks = len(model.predictors[model.method].arrays.get("landmarks", ()))
    kernel = f", and on its Gaussian similarity to the means of {landmarks} training conditions"
    sentences.append(
        f"Each term was decoded against {_NEGATIVES[settings.negatives]} "
        f"by {_METHODS[model.method]}{kernel if landmarks else ''}."
    )
    if model.method != model.atlas_method:
        sentences.append(
            "That decoder has no weight map: the reverse maps are the weights of "
            f"{_METHODS[model.atlas_method]}."
        )
    selecting = [name for name in model.predictors if name in PAPER_METHODS]
    if selecting:
        sentences.append(
            f"A one-way ANOVA first kept {settings.percentile:g}% of the features per term, "
            f"for {' and '.join(selecting)}."
        )
    if others := [name for name in model.predictors if name not in selecting]:
        sentences.append(
            f"No features were selected for {' or '.join(others)}: the ANOVA maps are descriptive. "
            "Conditions were weighted alike, features by the share of their variance that lay "
            "between a study's conditions, part of each study's mean was removed in training, "
            "and probabilities and thresholds were set by leaving out training studies in turn."
        )
    references = [PAPER] * bool(selecting) + [_VAROQUAUX] * ("stacked" in model.predictors)
    return " ".join(sentences), references
