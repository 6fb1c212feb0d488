"""Runs worlds written for Seahaven 0.6, unedited. Name one as `seahaven/PACKAGE`."""
