"""The tables of counts that a report rests on, the scan that fills them, and their store."""
