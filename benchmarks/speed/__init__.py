"""How fast Walkaround answers, alone or beside Label Studio. See docs/methods/speed.md."""
