"""An S3 server on loopback, which logs requests and fails on demand."""

import os
import threading
import uuid
from types import SimpleNamespace

import pytest

SECRET = "dummy-secret-4711"


@pytest.fixture(scope="session")
def s3_server():
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import WSGIRequestHandler, make_server
    from werkzeug.wrappers import Request, Response

    moto, state = create_backend_app("s3"), SimpleNamespace(requests=[], sent=0, fault=None, page=None)

    @Request.application
    def app(request):
        state.requests.append((request.method, request.path, request.args.to_dict()))
        if fault := state.fault and state.fault(request):
            status, code, *region = fault
            more = "".join(f"<Region>{each}</Region>" for each in region)
            body = f"<Error><Code>{code}</Code><Message>{code}</Message>{more}</Error>"
            return Response(body, status, [("x-amz-bucket-region", each) for each in region])
        if state.page and "list-type" in request.args and "max-keys" not in request.args:
            request.environ["QUERY_STRING"] += f"&max-keys={state.page}"
        reply = Response.from_app(moto, request.environ, buffered=True)
        if request.method == "GET" and not request.args:
            state.sent += len(reply.get_data())
        return reply

    class Quiet(WSGIRequestHandler):
        def log(self, *_):
            pass

    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    state.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield state
    server.shutdown()


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A new bucket, `root`, with the AWS settings pointing at it and at nothing else."""
    import boto3
    import s3fs

    s3fs.S3FileSystem.clear_instance_cache()  # one that it keeps may know another module's server
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": s3_server.url,
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": SECRET,
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3_server.fault = s3_server.page = None
    bucket, client = f"lake-{uuid.uuid4().hex[:8]}", boto3.client("s3", endpoint_url=s3_server.url)
    client.create_bucket(Bucket=bucket)
    s3_server.root, s3_server.secret = f"s3://{bucket}", SECRET
    s3_server.put = lambda key, body: client.put_object(Bucket=bucket, Key=key, Body=body)["ETag"].strip('"')
    s3_server.delete = lambda key: client.delete_object(Bucket=bucket, Key=key)
    return s3_server


@pytest.fixture
def ask(client):
    """The rows of a query, as sorted tuples of text."""
    return lambda text: sorted(tuple(map(str, row.values())) for row in client.query(text))


@pytest.fixture
def stored_bytes(folder):
    return lambda: b"".join(path.read_bytes() for path in folder.path.rglob("*") if path.is_file())
