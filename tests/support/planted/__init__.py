"""Conflicts with a planted truth: two edits to one file, whose right merge is known before any rule runs.

`reading` turns a file into a tree of `units`, guided by its profile in `formats`. One of the `scenarios` picks two
`edits` that meet, and `truth` applies both to the tree. `trial` hands the three texts to the rules, and a result is
right if it has the `meaning` of a text in the truth. Only `trial` imports mergemend, so the oracle shares none of its
mistakes.

A new language needs a profile and a file in `seeds/`. A new kind of conflict needs a function in `scenarios`.
"""
