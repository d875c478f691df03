"""Where networks run, in which precision and batches, and how long they stay in memory."""
