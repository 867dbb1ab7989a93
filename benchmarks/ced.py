"""CED's training speed beside tuned PyTorch: roberta-base, batch 32, and ViT-B/16 features in the step.

With --data, jaxaffect's figure is that of a whole `jaxced train` command on those tweets, through records, the feature
cache and Grain. Without it, both sides take bare steps on invented tweets, which needs no download and no data library.
"""

import csv
import json
import random
import tempfile
import zlib
from pathlib import Path

from benchmarks.harness import Command, compare, options, rivals, train_command

TEXT_ENCODER, IMAGE_ENCODER = "FacebookAI/roberta-base", "google/vit-base-patch16-224-in21k"
DRAWN_IMAGES = 128


def invented_posts(count: int = 3200) -> list[dict]:
    """Token ids with about the lengths of Twitter-2015, and its 1.5 targets a sentence."""
    draw, posts = random.Random(0), []

    def ids(length: float) -> list[int]:
        return [0, *(draw.randrange(4, 50_000) for _ in range(round(length))), 2]

    while len(posts) < count:
        sentence = ids(min(max(draw.gauss(20.5, 6.5), 3), 55))
        for _ in range(draw.choices((1, 2, 3, 4), (62, 27, 8, 3))[0]):
            target = ids(min(1 + draw.gammavariate(1.3, 1.3), 11))
            posts.append({"sentence": sentence, "target": target, "label": draw.randrange(3)})
    return posts


def real_posts(data: Path, folder: Path) -> list[dict]:
    """Writes the training tweets to `folder` with drawn images, whose pixels do not change a step's work."""
    from PIL import Image

    from jaxaffect.data.posts import POSTS
    from jaxaffect.encoders.hub import locate
    from jaxaffect.encoders.tokenizer import load_tokenizer

    dataset = POSTS.read(data)
    examples = dataset.splits["train"]
    for number in range(DRAWN_IMAGES):
        Image.frombytes("RGB", (32, 32), random.Random(number).randbytes(3 * 32 * 32)).save(folder / f"{number}.png")
    rows = [
        (
            f"{e.text[: e.span[0]]}$T${e.text[e.span[1] :]}" if e.span else e.text,
            e.target,
            f"{zlib.crc32(e.text.encode()) % DRAWN_IMAGES}.png",
            e.label,
        )
        for e in examples
    ]
    for name, some in (("train", rows), ("validation", rows[:64])):
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "target", "image", "label"), *some])
    encode, spans = load_tokenizer(locate(TEXT_ENCODER)).encode, [None] * len(examples)
    sentences, targets = encode([e.text for e in examples], spans), encode([e.target for e in examples], spans)
    return [
        {"sentence": sentence, "target": target, "label": dataset.classes.index(example.label)}
        for (sentence, _), (target, _), example in zip(sentences, targets, examples, strict=True)
    ]


def main() -> None:
    parser = options(__doc__, "a data set of tweets, such as the Twitter-2015 folder", steps=10)
    parser.add_argument("--grouped", action="store_true", help="also time jaxaffect with keep_together=sentence")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        posts = folder / "posts.json"
        posts.write_text(json.dumps(real_posts(args.data, folder) if args.data else invented_posts()))
        shared = [posts, args.steps, args.precision]

        def ours(keep_together: str) -> Command:
            if not args.data:
                return ["-m", "benchmarks.ced_jax", *shared, keep_together]
            settings = {"text_encoder": TEXT_ENCODER, "image_encoder": IMAGE_ENCODER, "kinds": "original"}
            settings |= {"steps": args.steps + 1, "precision": args.precision, "keep_together": keep_together}
            return train_command("jaxced", folder, folder, settings)

        contenders = {"jaxaffect": lambda: ours("none")}
        if args.grouped:
            contenders["jaxaffect, `keep_together=sentence`"] = lambda: ours("sentence")
        compare(contenders | rivals(["-m", "benchmarks.ced_torch", *shared], args), args.repeats)


if __name__ == "__main__":
    main()
