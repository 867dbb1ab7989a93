"""A sentiment classifier's second opinion on each rewrite."""

from collections.abc import Sequence

from augment.cache import Cache
from augment.local_models import batches, load_transformer, loading, model_key
from jaxaffect.data.labels import spell
from jaxaffect.errors import UserError
from jaxaffect.messages import progress, say
from jaxaffect.storage import fingerprint

BATCH = 32


class Judge:
    """Any `transformers` text classifier. It reads the whole text, and passes labels that it does not have."""

    def __init__(self, name: str, classes: Sequence[str], cache: Cache) -> None:
        import transformers

        self._model_key, self._cache = model_key(name), cache
        with loading("--judge", name, "a text classifier") as place:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(place)
            self._model = load_transformer(transformers.AutoModelForSequenceClassification, place)
        self._labels = {number: spell(label) for number, label in self._model.config.id2label.items()}
        self._judged = set(classes) & set(self._labels.values())
        if not self._judged:
            raise UserError(
                f"--judge {name}: its labels ({', '.join(self._labels.values())}) are none of the data's "
                f"({', '.join(classes)}). Choose another classifier, or rename them in its config.json."
            )
        if others := [label for label in classes if label not in self._judged]:
            say(f"The judge has no class {' or '.join(others)}, so those rewrites pass unjudged.")

    def __call__(self, claims: Sequence[tuple[str, str]]) -> list[bool]:
        texts = {text for text, label in claims if label in self._judged}
        unread = sorted((text for text in texts if self._verdict(text) is None), key=lambda text: (len(text), text))
        longest = min(self._tokenizer.model_max_length, 512)
        with progress("judge", len(unread), "text") as bar:
            for batch in batches(unread, BATCH):
                inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt")
                numbers = self._model(**inputs.to(self._model.device)).logits.argmax(dim=-1).tolist()
                for text, number in zip(batch, numbers, strict=True):
                    self._cache.put("verdicts", fingerprint([self._model_key, text]), self._labels[number])
                bar.update(len(batch))
        return [label not in self._judged or self._verdict(text) == label for text, label in claims]

    def _verdict(self, text: str) -> str | None:
        return self._cache.get("verdicts", fingerprint([self._model_key, text]))
