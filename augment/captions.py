"""The description D of each distinct image (eq. 1), from a local captioner or the API's vision model."""

import dataclasses
from collections.abc import Mapping, Sequence

from augment.api.service import Service
from augment.cache import Cache
from augment.local_models import batches, load_transformer, loading, model_key
from augment.prompts import describe_request
from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.messages import progress
from jaxaffect.storage import fingerprint

BATCH, MAX_TOKENS = 16, 40


def undescribed(examples: Sequence[Example]) -> list[Picture]:
    return list(dict.fromkeys(example.image for example in examples if example.image and not example.caption))


def with_captions(examples: Sequence[Example], captions: Mapping[Picture, str]) -> list[Example]:
    """A caption that was given stays."""
    return [
        dataclasses.replace(e, caption=captions[e.image]) if not e.caption and e.image and e.image in captions else e
        for e in examples
    ]


def describe_by_api(service: Service, pictures: Sequence[Picture]) -> dict[Picture, str]:
    replies = zip(pictures, service.ask("describe", pictures, describe_request), strict=True)
    return {picture: reply.text for picture, reply in replies if not reply.problem}


class LocalCaptioner:
    """A `transformers` model that captions an image without a prompt, such as BLIP or GIT."""

    def __init__(self, name: str, cache: Cache) -> None:
        self._name, self._model_key, self._cache = name, model_key(name), cache

    def cached(self, pictures: Sequence[Picture]) -> dict[Picture, str]:
        found = {picture: self._cache.get("captions", self._key(picture)) for picture in pictures}
        return {picture: caption for picture, caption in found.items() if caption is not None}

    def __call__(self, pictures: Sequence[Picture]) -> dict[Picture, str]:
        known = self.cached(pictures)
        if missing := [picture for picture in pictures if picture not in known]:
            self._describe(missing)
        return self.cached(pictures)

    def _describe(self, pictures: Sequence[Picture]) -> None:
        import transformers

        with loading("--captioner", self._name, "an image captioner") as name:
            processor = transformers.AutoProcessor.from_pretrained(name)
            model = load_transformer(transformers.AutoModelForImageTextToText, name)
        with progress("describe", len(pictures), "image") as bar:
            for batch in batches(pictures, BATCH):
                inputs = processor(images=[picture.decode(at_least=768) for picture in batch], return_tensors="pt")
                pixels = inputs["pixel_values"].to(model.device, model.dtype)
                ids = model.generate(pixel_values=pixels, max_new_tokens=MAX_TOKENS, do_sample=False)
                for picture, caption in zip(batch, processor.batch_decode(ids, skip_special_tokens=True), strict=True):
                    self._cache.put("captions", self._key(picture), caption.strip())
                bar.update(len(batch))

    def _key(self, picture: Picture) -> str:
        return fingerprint([self._model_key, MAX_TOKENS, picture.key])
