import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import transformers
from flax import nnx
from hypothesis import given
from hypothesis import strategies as st

from jaxaffect.data.examples import Example
from jaxaffect.data.packing import Grid
from jaxaffect.data.pictures import Picture
from jaxaffect.data.sampling import Shares
from jaxaffect.encoders.pretrained import TEXT_NAMES, bert_shape, load_bert
from jaxaffect.encoders.tokenizer import load_tokenizer
from jaxaffect.errors import UserError
from jaxaffect.training.parallel import step_arguments
from jaxced.batch import Batch
from jaxced.counterfactuals import balance_shift
from jaxced.inputs import Batcher, Shape, TrainingBatches
from jaxced.losses import Samples, contrastive_loss
from jaxced.model import Ced
from jaxced.objective import Debiased, Objective, scalars_at
from jaxced.posts import Post, tokenise
from jaxced.settings import Settings
from tests.jaxced import reference
from tests.steps import take_step

A, B = Picture.from_bytes(b"a"), Picture.from_bytes(b"b")
FEATURES = {image: np.random.default_rng(n).standard_normal((5, 20), np.float32) for n, image in enumerate((A, B))}
BATCHER = Batcher(True, lambda pictures: FEATURES, (5, 20))
ROWS = [  # Text, target, image and label. Label 2 has no positive.
    ("Nova Air was awful and Fern Hotel is the best", (0, 8), A, 0),
    ("Nova Air was awful and Fern Hotel is the best", (23, 33), A, 1),
    ("So Tidal Gym made me happy", (3, 8), None, 1),
    ("Comet Cinema opens at nine", None, B, 2),
    ("Quill Phone is a terrible mess", (0, 11), B, 0),
    ("Well, Nova Air was wonderful", (6, 14), B, 1),
]


def tokens_of(sample, examples, max_tokens=128, **settings):
    shape = dataclasses.replace(bert_shape(sample / "bert"), positions=max_tokens)
    return tokenise(examples, load_tokenizer(sample / "bert"), shape, Settings(**settings))


def make_posts(sample, in_place):
    examples = [Example("", "", text=text, span=span) for text, span, _, _ in ROWS]
    posts = tokens_of(sample, examples, target="in_place" if in_place else "apart")
    return [post._replace(image=image, label=label) for post, (*_, image, label) in zip(posts, ROWS, strict=True)]


def make_model(sample, in_place, dtype=jnp.float32):
    rngs = nnx.Rngs(0)
    model = Ced(load_bert(sample / "bert", dtype), 20, 3, heads=4, in_place=in_place, dtype=dtype, rngs=rngs)
    return Debiased(model, model.width, rngs)


def one_step(model, settings, batch):
    return take_step(model, Objective.of(settings), scalars_at(settings, 1, 0), batch)


@pytest.mark.parametrize(
    ("target", "form", "shares"),
    [("apart", "printed", [range(6)]), ("in_place", "bounded", [[0, 1], [2, 3, 4], [], [5]])],
)
def test_loss_and_gradients_match_pytorch(sample, target, form, shares):
    """Packed, padded and spread over devices on one side; one example at a time on the other."""
    settings, in_place = Settings(target=target, contrast_form=form, dropout=0.0), target == "in_place"
    posts = make_posts(sample, in_place)
    batch = BATCHER.batch([[posts[index] for index in share] for share in shares], Shape(2, Grid(1, 32), 2))
    _, state, metrics = one_step(make_model(sample, in_place), settings, batch)

    bert = transformers.BertModel.from_pretrained(sample / "bert", add_pooling_layer=False).eval()
    params = jax.tree.map(lambda leaf: torch.tensor(np.array(leaf), requires_grad=True), state.weights.params)
    expected = reference.objective(params, bert, posts, FEATURES, settings)
    expected.backward()

    assert float(metrics["loss"]) == pytest.approx(expected.item(), rel=1e-5)
    assert metrics["examples"] == len(posts)
    for (keys, ours), twin in zip(jax.tree.leaves_with_path(state.optimizer), jax.tree.leaves(params), strict=True):
        path, theirs = tuple(key.key for key in keys), twin.grad
        if path[1] == "encoder":
            theirs = bert.get_parameter(TEXT_NAMES["bert"].theirs(path[2:])).grad
            theirs = theirs.T if path[-1] == "kernel" else theirs
        np.testing.assert_allclose(ours, theirs, atol=1e-5 + 1e-4 * theirs.abs().max().item(), err_msg=str(path))


def test_bfloat16_is_close_and_keeps_float32_state(sample):
    batch = BATCHER.batch([make_posts(sample, True)], Shape(8, Grid(2, 32), 4))
    settings = Settings(target="in_place", contrast_form="bounded")
    _, _, exact = one_step(make_model(sample, True), settings, batch)
    _, state, rounded = one_step(make_model(sample, True, jnp.bfloat16), settings, batch)
    assert 0 < abs(rounded["loss"] / exact["loss"] - 1) < 0.02
    assert {leaf.dtype.name for leaf in jax.tree.leaves(state)} == {"float32"}


class Bag(nnx.Module):
    def __init__(self):
        self.out = nnx.Linear(20, 3, rngs=nnx.Rngs(0))

    def __call__(self, batch, dropout):
        h = dropout(batch.images.patches.mean(axis=1))
        return h, self.out(h)


def test_any_module_can_be_debiased_and_weights_do_not_recompile():
    posts = [Post(image=image, label=label) for *_, image, label in ROWS]
    batch = Batcher(False, lambda pictures: FEATURES, (5, 20)).batch([posts], Shape(6, Grid(1, 1), 1))
    step, state, first = one_step(Debiased(Bag(), 20, nnx.Rngs(0)), Settings(), batch)
    changed = scalars_at(Settings(contrast_weight=0.3, learning_rate=1.0), 1, 0)
    _, second = step(state, batch, *step_arguments(0, 0, changed))
    assert isinstance(batch, Batch) and step._cache_size() == 1
    assert float(second["loss"]) == pytest.approx(first["classification_loss"] + 0.3 * first["contrastive_loss"])


@functools.partial(jax.jit, static_argnums=(3, 4))
@functools.partial(jax.value_and_grad, argnums=(0, 1))
def mean_contrast(h, z, labels, adaptive, bounded):
    samples = Samples(h, z, labels, jnp.arange(len(h)))
    losses, counts = contrastive_loss(samples, samples, 0.07, adaptive=adaptive, bounded=bounded)
    return losses.sum() / counts.sum().clip(1)


@given(st.lists(st.integers(-1, 2), min_size=6, max_size=6), st.sampled_from([0, 1, 40]), st.booleans(), st.booleans())
def test_contrastive_loss_for_any_labels_and_distances(labels, scale, adaptive, bounded):
    h, z = np.random.default_rng(0).standard_normal((2, 6, 8), np.float32)
    h, z, labels = scale * h, z / np.linalg.norm(z, axis=1, keepdims=True), np.array(labels)
    loss, (through_h, through_z) = mean_contrast(h, z, labels, adaptive, bounded)
    real = labels >= 0
    expected = reference.contrastive(
        torch.tensor(h[real]), torch.tensor(z[real]), labels[real], 0.07, adaptive, bounded
    )
    assert float(loss) == pytest.approx(expected.item(), rel=1e-4, abs=1e-4)
    assert np.isfinite(through_z).all() and not through_h.any() and not through_z[~real].any()


def test_a_run_compiles_one_shape_and_pads_little():
    rng = np.random.default_rng(0)
    sentences = [tuple(rng.integers(99, size=int(n))) for n in rng.normal(23, 6, 1000).clip(4)]
    posts = [Post(s, s, (1, 3)) for s in sentences for _ in range(rng.choice([1, 1, 2, 3]))]
    batches = TrainingBatches(Batcher(True, None, ()), posts, [p.sentence for p in posts], Settings(epochs=2), Shares())
    segments = [batches(step).text.packed.segments for step in range(batches.steps)]
    assert len({array.shape for array in segments}) == 1
    assert np.mean(np.array(segments) > 0) > 0.9


def test_a_target_is_never_cut(sample):
    tokenizer, text = load_tokenizer(sample / "bert"), "so " * 300 + "Nova Air" + " was" * 300
    (post,) = tokens_of(sample, [Example("a", "a", text=text, span=(900, 908))], 16, target="in_place")
    assert len(post.sentence) == 16
    assert post.sentence[slice(*post.span)] == tokenizer.encode(["Nova Air"], [None])[0][0][1:-1]
    with pytest.raises(UserError, match="longer than the 14 tokens"):
        tokens_of(sample, [Example("a", "a", text=text, span=(0, 908))], 16, target="in_place")


def test_a_marked_target_and_a_caption(sample):
    def ids(text):
        return load_tokenizer(sample / "bert").encode([text], [None])[0][0]

    example = Example("a", "a", text="So Nova Air was awful", span=(3, 11), caption="the best")
    (post,) = tokens_of(sample, [example], target="marked", captions=True)
    assert post.sentence == ids("So [ Nova Air ] was awful") + ids("the best")[1:]
    assert post.sentence[slice(*post.span)] == ids("[ Nova Air ]")[1:-1]


def test_counterfactuals_are_weighed_as_the_settings_say():
    """Pairs lie on different devices."""
    rows = [(A, 0, 0, 7), (B, 1, 1, 7), (A, 2, 1, 7), (B, 0, 2, 7), (B, 1, 0, 9), (A, 2, 1, 9), (A, 1, 1, 4)]
    posts = [Post(image=image, label=label, kind=kind, origin=origin) for image, label, kind, origin in rows]
    batch = Batcher(False, lambda pictures: FEATURES, (5, 20)).batch([posts[::2], posts[1::2]], Shape(4, Grid(1, 1), 1))
    weighing = {"counterfactual_weight": 0.3, "soft_labels": 0.2, "pair_weight": 0.7, "restore_balance": True}
    settings = Settings(contrast_weight=0, dropout=0, counterfactuals_until=0.5, **weighing)
    shift = balance_shift(posts, 3)
    assert np.exp(shift) == pytest.approx(np.array([1, 3, 3]) / 7 / (np.array([2, 2, 1]) / 5))

    logits = torch.tensor(np.array([Bag().out(FEATURES[post.image].mean(axis=0)) for post in posts]), dtype=float)
    entropies = [
        torch.nn.functional.cross_entropy(
            row + torch.tensor(shift) * (post.kind == 1),
            torch.tensor(post.label),
            label_smoothing=0.2 * (post.kind == 1),
        )
        for row, post in zip(logits, posts, strict=True)
    ]
    log_p, pairs = logits.log_softmax(dim=1), []
    for a, b in ((0, 1), (0, 2), (4, 5)):  # The likelihood of the two labels as they are, and not exchanged.
        one, other = posts[a].label, posts[b].label
        pairs.append(-torch.stack([log_p[a, one] + log_p[b, other], log_p[a, other] + log_p[b, one]]).log_softmax(0)[0])
    for step, weight, pair_weight in ((4, 0.3, 0.7), (5, 0, 0)):
        model, scalars = Debiased(Bag(), 20, nnx.Rngs(0)), scalars_at(settings, 10, step, shift)
        weights = [weight if post.kind else 1 for post in posts]
        expected = np.dot(entropies, weights) / len(posts) + pair_weight * np.mean(pairs)
        assert float(take_step(model, Objective.of(settings), scalars, batch)[2]["loss"]) == pytest.approx(
            expected, 1e-5
        )
