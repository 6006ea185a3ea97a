"""A subsystem is frames, a pooling and a classifier. Any frames go with any pooling."""
