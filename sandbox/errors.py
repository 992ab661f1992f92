"""The one error that reaches a user of the sandbox."""


class SandboxError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""
