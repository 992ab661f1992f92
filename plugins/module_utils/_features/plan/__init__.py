"""Shows what a run would change, and what that would cost."""
