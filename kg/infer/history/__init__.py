"""Orders the versions that runs and crawls report. The order is part of a Change, and is validated with it."""
