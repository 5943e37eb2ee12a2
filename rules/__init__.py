"""One file for each rule, and the table of library facts."""
