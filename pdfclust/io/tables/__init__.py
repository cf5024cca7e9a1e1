"""Tables in files: read, labelled and written."""
