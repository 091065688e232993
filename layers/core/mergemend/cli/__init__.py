"""The command line. A command imports what it needs when it is called, so that no other command waits for that."""
