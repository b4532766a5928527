"""Which notes go with a message: the index, the selection and its receipt."""
