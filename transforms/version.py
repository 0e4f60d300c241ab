"""The package's version. It is kept here, since a checkout that is not installed has no metadata to read it from."""

VERSION = "0.1.0"
