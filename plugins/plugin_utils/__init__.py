"""Code that the controller's plugins share."""

from . import bytecode

bytecode.install()
