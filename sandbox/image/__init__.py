"""The images that pods run."""
