"""One Starlette app for the enabled transports and the routes of the host."""
