"""Reading users' files, running rows, and the journal that lets a run resume."""
