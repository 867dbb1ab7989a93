import numpy as np
import pytest
from PIL import Image

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.reports.heat_maps import overlay, write_overlays
from jaxaffect.reports.regions import region_scores

TOP_LEFT = np.kron([[1.0, 0], [0, 0]], np.ones((112, 112)))
REGION = Picture.from_pil(Image.fromarray((200 * TOP_LEFT).astype(np.uint8)))


@pytest.mark.parametrize(
    ("heat", "pointing", "precision", "recall", "error"),
    [(TOP_LEFT, 1, 1, 1, 0), (TOP_LEFT[::-1], 0, 0, 0, 0.5), (np.zeros((7, 7)), 0.25, 0, 0, 0.25)],
)
def test_region_scores(heat, pointing, precision, recall, error):
    scores = region_scores([(heat, REGION)])
    names = ("pointing", "chance", "precision", "recall", "mean_absolute_error")
    assert [scores[name] for name in names] == pytest.approx([pointing, 0.25, precision, recall, error])


def test_an_overlay_is_bright_where_the_map_is_high():
    drawn = np.asarray(overlay(Image.new("RGB", (60, 20), "grey"), TOP_LEFT)).sum(axis=-1)
    assert drawn.shape == (20, 60) and drawn[2, 5] > drawn[2, 50] == drawn[17, 5]


def test_overlays_stay_in_their_folder_and_never_share_a_name(tmp_path):
    names = ["joy/1.jpg", "joy/1.png", "../1.jpg", "/elsewhere/1.jpg", ""]
    examples = [Example("test-1", "test-1", image=REGION, image_name=name) for name in names]
    paths = write_overlays(examples, [TOP_LEFT] * 5, tmp_path / "maps")
    assert paths[0] == tmp_path / "maps" / "joy" / "1.map.jpg"
    assert sorted(paths) == sorted((tmp_path / "maps").rglob("*.jpg")) == sorted(tmp_path.rglob("*.jpg"))
