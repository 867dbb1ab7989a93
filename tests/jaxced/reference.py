"""CED from its equations, in PyTorch: one example at a time, with no packing, no masks and no reordered products."""

import torch
from torch.nn import functional as F


def linear(p, x):
    return x @ p["kernel"] + p["bias"]


def norm(p, x):
    return F.layer_norm(x, x.shape[-1:], p["scale"], p["bias"], 1e-5)


def attention(p, queries, memory):
    """Eq. 6-7."""
    heads = []
    for q, w_k, w_v in zip(linear(p["query"], queries).chunk(len(p["key"]), -1), p["key"], p["value"], strict=True):
        heads.append(torch.softmax(q @ (memory @ w_k).T / q.shape[-1] ** 0.5, -1) @ (memory @ w_v))
    return linear(p["output"], torch.cat(heads, -1))


def represent(p, bert, post, patches, in_place):
    h_s = bert(torch.tensor([post.sentence])).last_hidden_state[0]
    h_t = bert(torch.tensor([post.target_in])).last_hidden_state[0, slice(*post.span)]
    h_t = h_t.mean(0, keepdim=True) if in_place else h_t
    rows = [attention(p["to_sentence"], h_t, h_s)]
    if patches is not None:
        rows.append(attention(p["to_image"], h_t, torch.tensor(patches)))
    h, fusion = torch.cat([row + h_t if in_place else row for row in rows]), p["fusion"]
    z = norm(fusion["attention_norm"], h + attention(fusion["attention"], h, h))  # eq. 8
    fed = linear(fusion["feed_forward"]["down"], F.gelu(linear(fusion["feed_forward"]["up"], z)))
    return norm(fusion["feed_forward_norm"], fed + z)[0]  # eq. 9


def contrastive(h, z, labels, temperature, adaptive, bounded):
    """Eq. 3-5, in float64, where the weights do not underflow."""
    h, z, losses = h.double(), z.double(), []
    for i, label in enumerate(labels):
        positives = [j for j, other in enumerate(labels) if other == label and j != i]
        negatives = [j for j, other in enumerate(labels) if other != label]
        if positives and negatives:
            w = torch.exp(-(h[i] - h[negatives]).norm(dim=1) * adaptive).detach()
            w = w / w.mean() if bounded else w
            e = torch.exp(z @ z[i] / temperature)
            denominator = (w * e[negatives]).sum() + (e[positives] if bounded else 0)
            losses.append(-torch.log(e[positives] / denominator).mean())
    return torch.stack(losses).mean() if losses else torch.zeros(())


def objective(p, bert, posts, features, settings):
    """Eq. 10-12."""
    in_place, labels = settings.target == "in_place", [post.label for post in posts]
    h = torch.stack([represent(p["model"], bert, post, features.get(post.image), in_place) for post in posts])
    classification = F.cross_entropy(linear(p["model"]["classifier"], h), torch.tensor(labels))
    z = F.normalize(linear(p["projection"], F.relu(linear(p["hidden"], h))))
    contrast = contrastive(h, z, labels, settings.temperature, settings.adaptive, settings.contrast_form == "bounded")
    return classification + settings.contrast_weight * contrast
