"""Migrates a cluster in phases, each with a journal of its own."""
