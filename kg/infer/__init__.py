"""Works out what follows from a Change: Python measures, and rules decide. Start at `inference`."""
