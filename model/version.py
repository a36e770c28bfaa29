"""The one version, of the package, the command line and the skill."""

VERSION = "0.1.0"
