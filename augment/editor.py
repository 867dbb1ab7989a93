"""InstructPix2Pix (eq. 2)."""

import functools
import math
import timeit
from collections.abc import Sequence
from typing import Any

from PIL import Image

from augment.local_models import device_and_dtype, loading
from augment.options import Options
from jaxaffect.errors import UserError

TEXT_GUIDANCE, IMAGE_GUIDANCE = 7.5, 1.5
STEP_FLOP = 3 * 0.8e12  # At 512 px: guidance takes three passes through Stable Diffusion's UNet.
BLACK = 8  # An image with no value above this is a failure.
Size = tuple[int, int]


class Editor:
    """The pipeline is loaded, and so downloaded, only once there is something to edit."""

    def __init__(self, options: Options) -> None:
        self._name, self._steps, self._side = options.editor, options.edit_steps, options.edit_size
        self._device, self._dtype = device_and_dtype()
        self.batch = options.edit_batch or (1 if self._device == "cpu" else 8)

    def hours_on_cpu(self, edits: int) -> float | None:
        """At this machine's rate for matrix products, which the full-size model will not beat. None with a GPU."""
        import torch

        if self._device != "cpu":
            return None
        x = torch.ones(1024, 1024)
        rate = 2 * 1024**3 / min(timeit.repeat(lambda: x @ x, number=1, repeat=5))
        return edits * self._steps * STEP_FLOP * (self._side / 512) ** 2 / rate / 3600

    def shape(self, size: Size) -> Size:
        """The size that an image is edited at. Few sizes occur, so that images can share a batch."""
        unit, stretch = max(self._side // 64, 1) * 8, min(max(math.sqrt(size[0] / size[1]), 0.5), 2)
        width, height = (max(round(self._side * factor / unit), 1) * unit for factor in (stretch, 1 / stretch))
        return width, height

    def __call__(
        self, images: Sequence[Image.Image], instructions: Sequence[str], seeds: Sequence[int]
    ) -> list[Image.Image | None]:
        """Images of one `shape`. Each result has its image's aspect ratio, and is None if it is flagged or black."""
        import torch

        shape = self.shape(images[0].size)
        try:
            output = self._pipeline(
                prompt=list(instructions),
                image=[image.resize(shape, Image.Resampling.LANCZOS) for image in images],
                generator=[torch.Generator().manual_seed(seed) for seed in seeds],  # On the CPU, one for each image.
                num_inference_steps=self._steps,
                guidance_scale=TEXT_GUIDANCE,
                image_guidance_scale=IMAGE_GUIDANCE,
            )
        except torch.OutOfMemoryError as error:
            raise UserError("The GPU is out of memory. Lower --edit-batch; finished edits are kept.") from error
        flags = output.nsfw_content_detected or [False] * len(images)
        return [
            None if flagged or result.convert("L").getextrema()[1] <= BLACK else self._like(result, image.size)
            for result, flagged, image in zip(output.images, flags, images, strict=True)
        ]

    def _like(self, result: Image.Image, size: Size) -> Image.Image:
        scale = min(self._side / math.sqrt(size[0] * size[1]), 1)
        return result.resize((max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)), Image.Resampling.LANCZOS)

    @functools.cached_property
    def _pipeline(self) -> Any:
        from diffusers import EulerAncestralDiscreteScheduler, StableDiffusionInstructPix2PixPipeline

        with loading("--editor", self._name, "an InstructPix2Pix pipeline") as name:
            pipeline = StableDiffusionInstructPix2PixPipeline.from_pretrained(
                name, dtype=self._dtype, use_safetensors=True
            )
            if pipeline.unet.config.in_channels != 2 * pipeline.vae.config.latent_channels:
                raise ValueError("its UNet takes no image")
        pipeline.scheduler = EulerAncestralDiscreteScheduler.from_config(pipeline.scheduler.config)
        pipeline.set_progress_bar_config(disable=True)
        return pipeline.to(self._device)
