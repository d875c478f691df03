from datetime import UTC, datetime
from io import BytesIO

import boto3
import pytest
from botocore.stub import Stubber

from reviewapp.imports.sources import BadSource, Unreadable
from reviewapp.watching import locations


def test_a_prefix_is_listed_page_by_page_and_read_as_it_was_listed(monkeypatch):
    client = boto3.Session("key", "secret").client(
        "s3", region_name="us-east-1", endpoint_url="http://127.0.0.1"
    )
    monkeypatch.setattr(boto3, "client", lambda service, config: client)

    def page(*keys, **more):
        facts = {"Size": 4, "ETag": "tag", "LastModified": datetime(2027, 1, 1, tzinfo=UTC)}
        return {"Contents": [{"Key": key, **facts} for key in keys], **more}

    asked = {"Bucket": "photos", "Prefix": "in/"}
    with Stubber(client) as s3:
        s3.add_response(
            "list_objects_v2", page("in/", "in/a", IsTruncated=True, NextContinuationToken="2"), asked
        )
        s3.add_response("list_objects_v2", page("in/.hidden", "in/K1/b"), asked | {"ContinuationToken": "2"})
        first, second = locations.files("s3://photos/in")
        assert (first.path, second.path) == ("a", "K1/b")

        s3.add_response(
            "get_object", {"Body": BytesIO(b"data")}, {"Bucket": "photos", "Key": "in/a", "IfMatch": "tag"}
        )
        assert first.read() == b"data"
        for status, error in ((412, Unreadable), (503, BadSource)):
            s3.add_client_error("get_object", http_status_code=status)
            with pytest.raises(error):
                second.read()
        s3.add_client_error("list_objects_v2", "NoSuchBucket", http_status_code=404)
        with pytest.raises(BadSource, match="NoSuchBucket"):
            list(locations.files("s3://photos"))
