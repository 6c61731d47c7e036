"""The `gaitpipe` command and its subcommands."""
