"""Recordings as data to train on."""
