"""How S3 is reached. boto3 reads the endpoint, the region and the credentials from its own AWS_ variables."""

from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config

# With boto3's own, a server that accepts and never answers holds a request for three minutes.
CLIENT = Config(connect_timeout=5, read_timeout=10, retries={"mode": "standard", "total_max_attempts": 2})


def storage(bucket: str) -> dict[str, Any]:
    """An entry for Django's STORAGES."""
    options = {
        "bucket_name": bucket,
        "client_config": CLIENT,
        # Each of a download's attempts makes all of the client's.
        "transfer_config": TransferConfig(num_download_attempts=2),
        # Without a limit, every file that is opened is held in memory.
        "max_memory_size": 2**24,
    }
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
