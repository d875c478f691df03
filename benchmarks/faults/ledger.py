"""What the server acknowledged, as written down by those who sent it."""

from pydantic import BaseModel


class Decided(BaseModel):
    id: int
    item: int
    key: str
    action: str
    # The item's label afterwards.
    label: str


class Sent(BaseModel):
    project: str
    # The item's path, or for a verification its key.
    name: str
    sha256: str


class Ledger(BaseModel):
    decisions: list[Decided] = []
    uploads: list[Sent] = []
    versions: set[int] = set()


class Finding(BaseModel):
    promise: str
    checked: int
    breaches: list[str]


class Inspection(BaseModel):
    findings: list[Finding]
    # A digest of each decision, image and model file, by name.
    contents: dict[str, str]
    # The versions whose files were deleted on purpose.
    pruned: set[int]
