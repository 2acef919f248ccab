"""Fit the probe that tells a wanted mention from a refused one, and report its accuracy by cross-validation.

    python benchmarks/fit_polarity.py [--write]

The sentences of cases/polarity.tsv are model-written and model-labelled. `--write` replaces the shipped probe.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from recgraph.core.neural.polarity import PROBE_FILE, PolarityClassifier
from recgraph.core.progress import track_progress
from recgraph.core.settings import DEFAULT_POLARITY_MODEL

SENTENCES = Path(__file__).parent / "cases" / "polarity.tsv"
INVERSE_REGULARIZATION = 0.03
BATCH_SIZE = 16
FOLDS = 5
_MENTION = re.compile(r"\[(.+?)\]")


def read_sentences() -> tuple[list[tuple[str, str]], np.ndarray]:
    """Return each (message, mention), shortest first so that batches need little padding, and whether it is wanted."""
    pairs = []
    labels = []
    lines = SENTENCES.read_text(encoding="utf-8").splitlines()
    for label, marked in sorted((line.split("\t") for line in lines), key=lambda row: len(row[1])):
        (mention,) = _MENTION.findall(marked)
        pairs.append((_MENTION.sub(r"\1", marked), mention))
        labels.append(label == "wanted")
    return pairs, np.array(labels)


def embed_sentences(pairs: list[tuple[str, str]]) -> np.ndarray:
    """Return the probe's input for each pair."""
    classifier = PolarityClassifier(DEFAULT_POLARITY_MODEL)
    starts = track_progress(range(0, len(pairs), BATCH_SIZE), "Reading the sentences")
    return np.concatenate([classifier.embed(pairs[start : start + BATCH_SIZE]) for start in starts])


def main() -> None:
    """Print the accuracy, and perhaps write the probe."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    pairs, is_wanted = read_sentences()
    states = embed_sentences(pairs)
    scaler = StandardScaler()
    regression = LogisticRegression(C=INVERSE_REGULARIZATION, max_iter=1000)
    pipeline = make_pipeline(scaler, regression)
    accuracies = cross_val_score(pipeline, states, is_wanted, cv=StratifiedKFold(FOLDS, shuffle=True, random_state=0))
    print(f"{len(pairs):,} sentences: accuracy {accuracies.mean():.3f} by {FOLDS}-fold cross-validation")
    if args.write:
        pipeline.fit(states, is_wanted)
        weights = regression.coef_[0] / scaler.scale_
        bias = regression.intercept_[0] - weights @ scaler.mean_
        probe = {
            "model": DEFAULT_POLARITY_MODEL,
            "bias": round(float(bias), 5),
            "weights": weights.astype(float).round(5).tolist(),
        }
        PROBE_FILE.write_text(json.dumps(probe) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
