"""Types that read a setting as people write it."""
