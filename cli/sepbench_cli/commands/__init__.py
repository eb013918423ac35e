"""One module for each group of commands. Each imports its libraries when it runs, to keep --help quick."""
