"""`gaitpipe inspect`: layout detection, pattern inference, the summary and the study template."""
