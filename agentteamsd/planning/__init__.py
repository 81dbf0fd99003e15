"""Values in, a Plan out. Nothing from here down does I/O."""
