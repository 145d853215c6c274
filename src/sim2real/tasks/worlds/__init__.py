"""The courses and maps that a base is driven on."""
