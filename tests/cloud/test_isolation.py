from tests.running import python


def test_a_child_process_finds_made_up_credentials_and_is_told_to_ask_no_metadata_address():
    program = """
import os
assert os.environ["NO_GCE_CHECK"] == os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
import boto3, google.auth
print(google.auth.default()[0].token, boto3.Session().get_credentials().access_key)
"""
    assert python("-c", program).stdout.split() == ["made-up-token", "made-up"]
