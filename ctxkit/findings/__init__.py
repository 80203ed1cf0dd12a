"""Measurements in, sentences out: one module per page. Each sentence has to stay true for any data, or none."""
