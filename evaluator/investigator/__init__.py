"""Where a model helps to label. It only suggests: we run each witness."""
