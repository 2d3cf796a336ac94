import pytest


@pytest.fixture
def note():
    """Pushes one title, which makes one event."""
    return lambda client, name: client.push(f'<urn:x:{name}> <http://purl.org/dc/terms/title> "{name}" .')
