"""What the plugins on the controller share."""

from . import bytecode

bytecode.install()
