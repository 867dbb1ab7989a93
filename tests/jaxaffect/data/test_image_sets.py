import datasets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jaxaffect.data.image_sets import IMAGES
from jaxaffect.data.pictures import Picture
from jaxaffect.data.views import WHOLE, View
from jaxaffect.errors import UserError


def draw(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (6, 4), (number, 0, 0)).save(folder / name, "PNG")
    return folder


def contents(data):
    return {split: [(e.image_name, e.label) for e in examples] for split, examples in IMAGES.open(data).splits.items()}


def test_folders_by_class_without_hidden_files(tmp_path):
    draw(
        tmp_path,
        "joy/10.JPG",
        "joy/2.png",
        "joy/._2.png",
        "positive/x/1.jpg",
        ".ipynb_checkpoints/1.jpg",
        "__MACOSX/1.jpg",
    )
    (tmp_path / "joy" / "Thumbs.db").touch()
    (tmp_path / "predictions.csv").touch()
    assert contents(tmp_path) == {
        "train": [("joy/2.png", "joy"), ("joy/10.JPG", "joy"), ("positive/x/1.jpg", "positive")]
    }


def test_split_folders_keep_their_class_names(tmp_path):
    draw(tmp_path, "Train/0/a.jpg", "Train/1/b.jpg", "val/1/c.jpg")
    assert contents(tmp_path) == {
        "train": [("Train/0/a.jpg", "0"), ("Train/1/b.jpg", "1")],
        "validation": [("val/1/c.jpg", "1")],
    }


def test_emotion_roi(tmp_path):
    draw(tmp_path, "images/joy/1.jpg", "images/fear/1.jpg", "images/joy/2.jpg", "ground_truth/joy/1.jpg")
    (tmp_path / "training_testing_split").mkdir()
    (tmp_path / "training_testing_split" / "training.txt").write_bytes(b"joy/1.jpg\r\nfear/1.jpg\r\n\r\n")
    (tmp_path / "training_testing_split" / "testing.txt").write_text("joy/2.jpg")
    assert contents(tmp_path)["test"] == [("images/joy/2.jpg", "joy")]
    mapped, unmapped = IMAGES.open(tmp_path).splits["train"]
    assert (mapped.region.read(), unmapped.region) == ((tmp_path / "ground_truth/joy/1.jpg").read_bytes(), None)


def test_twitter2(tmp_path):
    draw(tmp_path, "partition1/1.jpg", "partition2/3.jpg")
    (tmp_path / "groundTruthLabel.txt").write_bytes(
        b"Image\tSentiment\r\n1.jpg\tpositive\r\n2.jpg\tpositive\r\n3.jpg\tnegative\r\n"
    )
    assert [(e.label, e.fold) for e in IMAGES.open(tmp_path).splits["train"]] == [("positive", 1), ("negative", 2)]


def test_a_table_and_a_hugging_face_data_set(tmp_path, write_csv):
    draw(tmp_path, "images/1.jpg", "images/2.jpg")
    table = write_csv("iaps.csv", ("1.jpg", "awe"), ("2.jpg", "fear"), header=("File", "Emotion"))
    assert contents(table) == contents(tmp_path) == {"train": [("1.jpg", "awe"), ("2.jpg", "fear")]}
    images = [Image.new("RGB", (2, 2), colour) for colour in ("red", "blue")]
    dataset = datasets.Dataset.from_dict({"image": images, "label": ["fear", "awe"]}).class_encode_column("label")
    examples = IMAGES.open(dataset).splits["train"]
    assert [(e.image.decode().getpixel((0, 0)), e.label) for e in examples] == [
        ((255, 0, 0), "fear"),
        ((0, 0, 255), "awe"),
    ]


def test_an_unlabelled_folder_and_one_image(tmp_path):
    draw(tmp_path, "b.jpg", "trip/a.jpg")
    (tmp_path / "trip" / "loop").symlink_to(tmp_path)
    assert IMAGES.read_unlabelled(tmp_path)[0] == [{"image": "b.jpg"}, {"image": "trip/a.jpg"}]
    assert IMAGES.read_unlabelled(tmp_path / "b.jpg")[1][0].image.decode().size == (6, 4)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["joy/1.jpg", "awe/.hidden.jpg"], 'the class "awe" is empty'),
        (["train/joy/1.jpg", "test/awe/1.jpg"], r'1\.jpg: unknown label "awe", which train lacks'),
        (["joy/1.jpg", "2.jpg"], r"2\.jpg: is in no class's folder"),
        (["val/joy/1.jpg", "dev/joy/1.jpg"], "are both validation folders"),
        ([], "holds no images"),
    ],
)
def test_mistakes(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        IMAGES.read(draw(tmp_path, *files))


BLOB = np.random.default_rng(0).integers(0, 256, (5, 7), np.uint8)


@given(st.integers(0, 999), st.sampled_from([(1, 1), (300, 40), (140, 100), (90, 200)]))
def test_a_region_map_of_any_resolution_follows_its_image(seed, size):
    image, region = (Picture.from_pil(Image.fromarray(BLOB).resize(side, 2)) for side in (size, (210, 150)))
    pixels, grey = View.random(np.random.default_rng(seed), 0.08).pixels_and_region(image, 32, region, 32)
    assert (pixels.shape, pixels.dtype) == ((32, 32, 3), np.uint8)
    assert size == (1, 1) or np.abs(pixels[..., 0] - grey.astype(int)).mean() < 3


def test_crops_have_the_drawn_area_and_aspect_and_flips_mirror():
    left, top, right, bottom = View(0.25, 4 / 3, 1.0, 0.0).box(300, 200)
    assert ((right - left) * (bottom - top), right, top) == pytest.approx((0.25, 1, 0))
    assert (right - left) * 300 / ((bottom - top) * 200) == pytest.approx(4 / 3)
    picture = Picture.from_pil(Image.fromarray(BLOB))
    np.testing.assert_array_equal(View(flip=True).pixels(picture, 8), WHOLE.pixels(picture, 8)[:, ::-1])
