"""Reads API descriptions, and compares a world's routes with one."""
