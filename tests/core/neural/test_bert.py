import numpy as np

from recgraph.core.neural.encoder import Encoder
from recgraph.core.neural.nli import Verifier
from recgraph.core.settings import DEFAULT_MULTILINGUAL_ENCODER, DEFAULT_VERIFIER

TEXTS = ["Smoked beef jerky", "怖い映画", "word " * 150]


def test_the_multilingual_encoder_agrees_with_sentence_transformers():
    encoder = Encoder(DEFAULT_MULTILINGUAL_ENCODER)
    np.testing.assert_allclose(encoder.encode(TEXTS), encoder._load_with_torch()(TEXTS), atol=1e-4)


def test_the_verifier_agrees_with_sentence_transformers():
    verifier = Verifier(DEFAULT_VERIFIER)
    pairs = [(text, "It contains meat.") for text in TEXTS]
    np.testing.assert_allclose(verifier._load().predict(pairs), verifier._load_with_torch().predict(pairs), atol=1e-3)
