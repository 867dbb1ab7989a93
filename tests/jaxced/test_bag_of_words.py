import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from jaxaffect.data.posts import POSTS
from jaxaffect.language.words import tokens
from jaxced.bag_of_words import BagOfWords


def test_it_matches_scikit_learn(sample):
    dataset = POSTS.read(sample)
    training, test = dataset.splits["train"], dataset.splits["test"]
    counter = CountVectorizer(analyzer=lambda example: [token.key for token in tokens(example.text)], binary=True)
    reference = make_pipeline(counter, LogisticRegression(tol=1e-8)).fit(training, [e.label for e in training])
    np.testing.assert_allclose(
        BagOfWords(training, dataset.classes).probabilities(test), reference.predict_proba(test), atol=1e-3
    )
