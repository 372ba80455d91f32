"""The officers' desk: reports wait in an inbox, and each becomes a label when an officer decides it."""
