"""CausVSR's head and losses from their equations, in PyTorch, channels first."""

import torch
from torch.nn import functional as F


def gcem(dictionary, features):
    """Eq. 3-5."""
    classes, atoms, _ = dictionary.shape
    responses = torch.exp(F.conv2d(features, F.normalize(dictionary.flatten(0, 1))[:, :, None, None]))
    alpha = responses / responses.sum(1, keepdim=True)
    return torch.stack([alpha[:, m * atoms : (m + 1) * atoms].sum(1) * features.mean(1) for m in range(classes)], 1)


def surface_normal_loss(predicted, truth):
    """Eq. 9."""

    def normals(maps):
        maps = torch.stack([(one - one.min()) / (one.max() - one.min()) for one in maps])
        sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        gradients = F.conv2d(F.pad(maps, (1, 1, 1, 1), "replicate"), torch.stack([sobel, sobel.T])[:, None])
        return torch.cat([-gradients, torch.ones_like(maps)], 1)

    return (1 - F.cosine_similarity(normals(predicted), normals(truth))).mean()


def resize(maps, like):
    return F.interpolate(maps, like.shape[2:], mode="bilinear", antialias=True)


def pointwise(p, x):
    return F.conv2d(x, p["kernel"].T[:, :, None, None], p["bias"])


def objective(p, fused, last, labels, regions, settings):
    """Eq. 6-10. `regions` maps an image's index to its region map."""
    loss, joined, variant = 0, fused, settings.variant
    if variant != "cam":
        cep, x = p["perception"], last
        if variant != "wscnet":
            x = F.conv2d(x, cep["neck"]["kernel"].permute(3, 2, 0, 1), padding=1)
            x = F.relu(F.batch_norm(x, None, None, cep["neck"]["scale"], cep["neck"]["bias"], training=True))
        if variant == "causvsr":
            x = torch.cat([x, gcem(cep["gcem"]["dictionary"], x)], 1)
        class_maps = [z.mean(1, keepdim=True) for z in pointwise(cep["detectors"], x).split(settings.detectors, 1)]
        w = [F.adaptive_avg_pool2d(z, 1) for z in class_maps]
        s = sum(w_m * z_m for w_m, z_m in zip(w, class_maps, strict=True))
        loss += settings.perception_weight * F.cross_entropy(torch.cat(w, 1).flatten(1), labels)
        joined = torch.cat([resize(s, fused) * (fused if settings.fusion == "product" else 1), fused], 1)
    logits = joined.mean((2, 3)) @ p["classifier"]["kernel"] + p["classifier"]["bias"]
    if variant == "causvsr":
        cams = pointwise(p["classifier"], joined).detach()
        truth = [resize(regions.get(i, cams[i, label])[None, None], s) for i, label in enumerate(labels)]
        loss += settings.normal_weight * surface_normal_loss(s, torch.cat(truth))
    return loss + settings.classification_weight * F.cross_entropy(logits, labels)
