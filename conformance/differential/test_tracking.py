import pytest
from rig.checks import shape
from rig.wire import every


@pytest.fixture
def reader(servers):
    return servers.connect(3)


@pytest.fixture
def writer(servers):
    return servers.connect()


def test_a_read_is_invalidated_once(reader, writer):
    reader.same("CLIENT TRACKING ON", "GET a", "MGET b c", "HGET h f", "SET w 1")
    writer.same("SET a 1", "SET a 2", "SET c 1", "SET w 2", "SELECT 1", "HSET h f v")
    assert len(reader.same_stream("GET a", "CLIENT TRACKING OFF").items) == 5
    writer.same("SELECT 0", "DEL a")
    reader.same_stream()


@pytest.mark.parametrize("mode", ["", "NOLOOP", "BCAST"])
def test_ones_own_writes(reader, mode):
    reader.same(f"CLIENT TRACKING ON {mode}")
    for write in ["SET k 1", "MULTI\nSET k 2\nGET k\nEXEC", "EVAL \"redis.call('del', 'k')\" 0"]:
        reader.same("GET k")
        reader.send(write)
        reader.same_next(write.count("\n") + 1)
        reader.same_stream(label=write)


def test_reads_in_scripts_and_transactions(reader, writer):
    reader.same("CLIENT TRACKING ON", "MULTI", "GET a", "EXEC")
    reader.same(
        "EVAL \"return redis.call('get', 'b')\" 1 c", "EVAL_RO \"redis.call('ttl', 'd')\" 1 e"
    )
    writer.same(every("SET", list("abcde"), "1"))
    assert reader.same_stream().items


@pytest.mark.parametrize(("mode", "answer"), [("OPTIN", "YES"), ("OPTOUT", "no")])
def test_opting(reader, writer, mode, answer):
    caching = f"CLIENT CACHING {answer}"
    reader.same(f"CLIENT TRACKING ON {mode}", "GET a", caching, "GET b", "GET c")
    reader.same(caching, "MULTI", "GET d", "GET e", "EXEC", caching, "PING", "GET f")
    reader.same(caching, "EVAL \"redis.call('get', 'g') redis.call('get', 'h')\" 0")
    reader.same(caching, "CLIENT TRACKINGINFO", "GET i")
    writer.same(every("SET", list("abcdefghi"), "1"))
    assert reader.same_stream().items


@pytest.mark.parametrize("prefixes", ["", "PREFIX job: PREFIX user:"])
def test_broadcast(reader, writer, prefixes):
    reader.same(f"CLIENT TRACKING ON BCAST {prefixes}")
    for write in ["SET job:1 a", "SET job:1 b", "SET other a", "DEL job:1", "HSET user:1 f v"]:
        writer.same(write)
        reader.same_stream(label=write)


def test_a_broadcast_can_leave_out_ones_own_writes(reader):
    reader.same("CLIENT TRACKING ON BCAST NOLOOP", "SET k v")
    assert not reader.same_stream().items


@pytest.mark.parametrize("mode", ["", "BCAST", "NOLOOP"])
def test_flushes_and_ended_leases(reader, writer, mode):
    reader.same(f"CLIENT TRACKING ON {mode}")
    writer.same("FLUSHALL", "FLUSHDB")
    reader.same_stream()
    reader.send("MULTI", "SET k v PX 20", "GET k", "EXEC")
    assert reader.same_next(6 if mode == "BCAST" else 5).kind == ">"


def test_redirection(pair, both, writer):
    listener = pair.connect()
    ids = listener.ids()
    listener.same("SUBSCRIBE __redis__:invalidate")
    both.same_by_side(lambda side: f"CLIENT TRACKING ON REDIRECT {ids[side]}")
    assert [int(side.ask("CLIENT GETREDIR").text) for side in both.sides] == ids
    both.same("GET a", "GET b")
    writer.same("SET a 1", "FLUSHALL")
    assert len(listener.same_stream().items) == 2
    both.same_stream("GET b")
    listener.close()
    pair.wait_for("connected_clients", 3)
    writer.same("SET b 1")
    both.same_stream("CLIENT TRACKINGINFO", by=shape)


def test_resp2_without_redirection_hears_nothing(servers, writer):
    reader = servers.connect(2)
    reader.same("CLIENT TRACKING ON", "GET k")
    writer.same("SET k v")
    assert not reader.same_stream().items


def test_options_and_their_clashes(both):
    modes = ["", "BCAST", "OPTIN", "optout", "NOLOOP", "BCAST PREFIX a", "BCAST PREFIX ab"]
    state = "\nCLIENT TRACKINGINFO\nCLIENT GETREDIR\nCLIENT TRACKING OFF"
    both.same(every("CLIENT TRACKING ON", modes, "\nCLIENT TRACKING on", modes, state))
    wrong = [
        "PREFIX a",
        "OPTIN OPTOUT",
        "BCAST OPTIN",
        "BCAST PREFIX a PREFIX ab",
        "PREFIX",
        "what",
    ]
    wrong += ["REDIRECT 999999", "REDIRECT x", "REDIRECT"]
    both.same(every("CLIENT TRACKING", ["ON", "OFF", "maybe"], wrong, state))
    both.same(every("CLIENT TRACKING ON", modes[:4], "\nCLIENT CACHING", ["YES", "NO", "x"], state))
    both.same("CLIENT CACHING YES", "CLIENT TRACKING ON", "RESET", "CLIENT TRACKINGINFO")


@pytest.mark.parametrize("prefixes", ["", "PREFIX a PREFIX b"])
def test_a_broadcast_gathers_a_commands_keys_by_prefix(reader, writer, prefixes):
    reader.same(f"CLIENT TRACKING ON BCAST {prefixes}")
    script = "EVAL \"redis.call('del', 'a2') redis.call('set', 'a1', 1) redis.call('del', 'a1')\" 0"
    for write in ["MSET b 1 a2 1 c 1 a1 1 a2 2", "MULTI\nINCR b\nINCR b2\nINCR b\nEXEC", script]:
        writer.same(write)
        assert reader.same_stream(label=write).items


def test_the_table_has_a_limit(start):
    pair = start("--tracking-table-max-keys", "3")
    reader = pair.connect(3)
    reader.same("CLIENT TRACKING ON")
    assert len(reader.same_stream("MGET a b c d e", by=shape).items) == 3
    pair.admin.same("CONFIG SET tracking-table-max-keys 1", "PING")
    assert len(reader.same_stream(by=shape).items) == 2
    pair.connect(3).same("CLIENT TRACKING ON BCAST PREFIX x PREFIX y")
    for side in pair.admin.sides:
        counts = [side.info("stats")[f"tracking_total_{n}"] for n in ["keys", "items", "prefixes"]]
        assert counts == ["1", "1", "2"]
