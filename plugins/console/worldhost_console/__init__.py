"""The web console: a page of static files, and the JSON routes that it needs."""
