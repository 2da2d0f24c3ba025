"""Keeps a folder of pipelines running: their queue, their schedules, and the workers that share them."""
