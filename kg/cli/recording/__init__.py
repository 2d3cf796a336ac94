"""What `kg run` needs: the child process, the files that it touched, and the record of both."""
