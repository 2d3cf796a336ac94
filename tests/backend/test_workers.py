import psutil
import pytest


@pytest.mark.slow
def test_a_worker_lets_go_of_each_checkpoint_that_it_has_read(client):
    def held():
        workers = (each for each in psutil.Process().children() if each not in others)
        return sum(each.memory_info().rss for each in workers)

    others, sizes = psutil.Process().children(), []
    for number in range(20):
        client.push(f'<urn:x:a> <http://purl.org/dc/terms/title> "title {number}" .')
        client.query("SELECT ?path { ?d kg:path ?path }")
        sizes.append(held())
    assert 0 < sizes[-1] < sizes[2] + 25e6
