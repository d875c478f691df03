"""Every screen in light and dark, checked with axe-core and by keyboard."""
