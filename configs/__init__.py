"""The shipped configs. They are installed as `jaxaffect.configs`."""
