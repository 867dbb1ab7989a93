import jax
import pytest

from jaxaffect.training import devices


@pytest.mark.parametrize(("file", "platforms", "is_said"), [("nvidia0", "", 1), ("nvidia0", "cpu", 0), ("null", "", 0)])
def test_a_gpu_that_jax_cannot_see(tmp_path, monkeypatch, capsys, file, platforms, is_said):
    (tmp_path / file).touch()
    jax.devices()
    monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(type(jax.config), "values", {"jax_platforms": platforms})
    devices.point_out_unused_gpu()
    assert capsys.readouterr().err.count("pip install 'jax[cuda13]'") == is_said
