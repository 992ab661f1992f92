"""A platform for the tests alone, which shares no workload name, container name or kind with the real ones.

It has no operator: its chart holds plain workloads, which run the real daemons from the sandbox's image.
test_fourth_platform.py copies this folder into `_platforms`, so its imports are relative to that place.
"""
