def request_due() -> None:
    pass
