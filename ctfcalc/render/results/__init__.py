"""Each kind of result, as a document and as JSON."""
