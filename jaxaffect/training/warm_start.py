"""Starts a new run from a trained model, on other data and perhaps other classes."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from flax import nnx, traverse_util

from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.step import Weights, merge, split

Settings = TypeVar("Settings", bound=TrainerSettings)


def inherit(settings: Settings, source: Settings, keys: Sequence[str], overrides: Mapping[str, Any] | None) -> Settings:
    """These keys shape the network, so they are the source's, whatever the config says. An override must agree."""
    for key in keys:
        if (ours := getattr(settings, key)) != (theirs := getattr(source, key)):
            if key in (overrides or {}):
                raise UserError(f"config: {key} is {ours}, but the model in init_from has {theirs}. Leave {key} out.")
            say(f"{key} is {theirs}, as in the model that this run starts from.")
    return dataclasses.replace(settings, **{key: getattr(source, key) for key in keys})


def carry_over(model: nnx.Module, source: Weights, fresh: Collection[str]) -> nnx.Module:
    """The model with the source's weights, apart from those under an attribute that is named in `fresh`."""
    if fresh:
        say(f"The classes differ from the first model's, so these parts start anew: {', '.join(fresh)}.")
    graph, weights = split(model)
    trees = []
    for ours, theirs in zip(weights, source, strict=True):
        new, old = traverse_util.flatten_dict(ours), traverse_util.flatten_dict(theirs)
        trees.append(traverse_util.unflatten_dict({p: new[p] if set(p) & set(fresh) else old[p] for p in new}))
    return merge(graph, Weights(*trees))
