"""Tables in, tables out: no files, no drawing, and no agent's name."""
