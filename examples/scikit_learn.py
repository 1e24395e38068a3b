"""Use the decoders as scikit-learn estimators, without nipype. It takes a few seconds."""

import numpy as np
from sklearn.cluster import FeatureAgglomeration
from sklearn.model_selection import LeaveOneGroupOut, cross_validate
from sklearn.pipeline import Pipeline

from nipype_cogmap.decoders import KernelDecoder, RidgeDecoder
from nipype_cogmap.simulate import CENTRES, simulate_dataset

# X is maps x voxels and Y is maps x terms. Any arrays of those shapes will do.
data = simulate_dataset(partial=False, effect=1.5)
auditory = data.Y[:, data.terms.index("auditory")]

# One term, in a pipeline. The splitter and the decoder both need each map's study: the first to
# hold studies out, the second to tell a study's habits from a term's effect.
pipeline = Pipeline([("parcels", FeatureAgglomeration(300)), ("decoder", KernelDecoder())])
scores = cross_validate(
    pipeline,
    data.X,
    auditory,
    groups=data.studies,
    params={"decoder__groups": data.studies, "decoder__conditions": data.conditions},
    cv=LeaveOneGroupOut(),
    scoring="accuracy",
)
print(f"Accuracy for auditory in held-out studies: {scores['test_score'].mean():.2f}")

# Every term at once. A linear decoder has a weight map per term.
train = data.studies > 0
ridge = RidgeDecoder(categories=data.categories)
ridge.fit(data.X[train], data.Y[train], data.studies[train], data.conditions[train])
probabilities = ridge.predict_proba(data.X[~train])[0]
print("A map of the held-out study has:", ", ".join(np.array(data.terms)[data.Y[~train][0]]))
for column in np.argsort(-probabilities)[:4]:
    print(f"  decoded: {data.terms[column]:<20} {probabilities[column]:.0%}")

peak = data.space.coordinates()[ridge.coef_[data.terms.index("auditory")].argmax()]
print(f"The weights of auditory peak at {peak}; its effect was planted at {CENTRES['auditory']}.")
