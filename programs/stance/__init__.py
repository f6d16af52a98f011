"""Methods that find a text's stance on a target."""
