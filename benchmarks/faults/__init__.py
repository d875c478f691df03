"""Kills a running Walkaround's processes and fills its disk while people work, then checks what it kept."""
