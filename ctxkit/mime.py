"""The output types through which a notebook hands its tables and results to the report."""

CSV = "text/csv"
RESULTS = "text/vnd.ctxkit.results"
