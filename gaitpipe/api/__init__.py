"""The functions that `import gaitpipe` offers, built on the same code as the workflow."""
