import pytest

from jaxaffect.config import load_settings
from jaxaffect.errors import UserError
from jaxced.settings import Settings


@pytest.mark.parametrize("name", ["paper", "quick", "best"])
def test_shipped_configs_load_by_name_with_overrides(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings(Settings, "ced", name, {"steps": "1e3", "adaptive": "False", "image_encoder": None})
    assert (settings.steps, settings.adaptive, settings.image_encoder) == (1000, False, "none")


def test_a_users_config_builds_on_a_shipped_one(tmp_path):
    lines = ["from jaxaffect.configs.ced import quick", "def get_config():", " c = quick.get_config()", " c.seed = 7"]
    (tmp_path / "mine.py").write_text("\n".join([*lines, " return c"]))
    assert load_settings(Settings, "ced", tmp_path / "mine.py") == load_settings(Settings, "ced", "quick", {"seed": 7})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("quik", 'Did you mean "quick"'),
        ({"learning_rat": 1}, 'Did you mean "learning_rate"'),
        ({"epochs": "2.5"}, "whole number of 1 or more"),
        ({"dropout": 1}, "not including, 1"),
        ({"learning_rate": "nan"}, "number above 0"),
        ({"precision": "float"}, 'Did you mean "float32"'),
        ({"adaptive": "maybe"}, "true or false"),
        ({"kinds": "original,reverse"}, 'Did you mean "reversed"'),
        ({"text_encoder": "none", "image_encoder": "none"}, "both none"),
    ],
)
def test_mistakes(config, message):
    with pytest.raises(UserError, match=message):
        load_settings(Settings, "ced", config)


def test_an_error_in_a_config_file_names_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def get_config():\n    return missing\n")
    with pytest.raises(UserError, match=r"mine\.py, line 2: NameError"):
        load_settings(Settings, "ced", tmp_path / "mine.py")
