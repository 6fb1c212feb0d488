"""Clients of language models. Other plugins reach them through `worldhost.models.open_model`."""
