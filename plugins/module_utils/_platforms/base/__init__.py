"""The interface of a platform, and what platforms share."""
