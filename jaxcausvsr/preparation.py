"""`jaxcausvsr prepare`."""

from jaxaffect.data.image_sets import IMAGES

prepare = IMAGES.prepare
