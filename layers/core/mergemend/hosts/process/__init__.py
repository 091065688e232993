"""The process host: a loop over the table, on one machine, with no port and no AWS."""
