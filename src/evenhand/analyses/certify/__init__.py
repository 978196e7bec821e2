"""Proofs about the model itself: for every input, and for each person."""
