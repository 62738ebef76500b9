"""Stages that turn features into a mask."""
