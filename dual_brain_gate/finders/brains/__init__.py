"""Asking the model: the right brain doubts the change, and the left brain checks those doubts."""
