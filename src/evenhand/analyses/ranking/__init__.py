"""Exposure of groups in ranked lists."""
