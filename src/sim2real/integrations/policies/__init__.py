"""Other people's policy files, and the layouts that come with them."""
