"""The gateway to the web service of a tool that is its client."""
