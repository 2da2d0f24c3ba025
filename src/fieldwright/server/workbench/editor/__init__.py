"""The pages that start a pipeline and edit it."""
