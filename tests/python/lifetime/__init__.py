"""Lifetime guarantees, each tested in a process of its own on the test driver."""
