"""The order of versions that runs and crawls give together. It is part of a Change, and is written with it."""
