"""From the statistics of an utterance to one vector."""
