"""Turns an API description into a blueprint."""
