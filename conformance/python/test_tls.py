import os

import pytest
import redis


def connect(**options):
    trust = {"ssl_ca_certs": os.environ["TLS_CA_FILE"], "ssl_check_hostname": True}
    return redis.from_url(os.environ["TLS_URL"], **trust, **options)


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_user_takes_its_own_locks_over_tls_and_no_others(protocol):
    with connect(protocol=protocol) as client:
        assert client.acl_whoami() in ("worker", b"worker")
        with client.lock("lock:tls", timeout=600):
            assert not client.lock("lock:tls", timeout=600).acquire(blocking=False)
        assert not client.exists("lock:tls")
        with pytest.raises(redis.exceptions.NoPermissionError):
            client.lock("other", timeout=600).acquire()
