"""`jaxced prepare`."""

from jaxaffect.data.posts import POSTS

prepare = POSTS.prepare
