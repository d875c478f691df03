"""`walkaround doctor`. It is no Django command, because it must also run when the settings are wrong."""
