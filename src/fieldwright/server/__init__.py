"""The HTTP side of `serve`: webhooks, the JSON API and the workbench."""
