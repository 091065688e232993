"""The AWS host: the ASL file orchestrates, and these modules are the code of its functions and its task."""
