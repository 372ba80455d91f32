"""The Replaydesk service."""
