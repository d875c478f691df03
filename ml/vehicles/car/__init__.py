"""The car in a photo: where it is, what it looks like, and whether it is the one in another photo."""

from transformers.utils import logging

# Loading prints progress bars, and warns of settings in the published files that nothing here uses.
logging.disable_progress_bar()
logging.set_verbosity_error()
