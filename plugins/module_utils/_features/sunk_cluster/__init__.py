"""Manages one SunkCluster object from its own fields."""
