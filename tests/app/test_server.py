import time
from contextlib import closing
from http.client import HTTPConnection


def test_an_idle_connection_outlasts_uvicorns_own_five_seconds(start):
    address = start(trainer=False).base_url
    with closing(HTTPConnection(address.host, address.port)) as connection:
        for idle in 0, 5.5:
            time.sleep(idle)
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b'{"status":"ok"}'
