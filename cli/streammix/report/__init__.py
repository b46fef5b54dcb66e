"""Draws an answer and the details of its points. It judges nothing."""
