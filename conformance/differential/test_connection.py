from rig.checks import after, greeting, kind, shape
from rig.wire import CLOSED, every


def fields(line):
    return dict(field.split(b"=", 1) for field in line.removeprefix(b"txt:").split())


def client_fields(*names):
    """Compares the named fields of each line of CLIENT LIST or CLIENT INFO."""
    return after(
        lambda frame: (
            frame.kind,
            [[fields(line)[name.encode()] for name in names] for line in frame.text.splitlines()],
        )
    )


def test_small_talk(both):
    both.same(
        "PING", "ping hello", "PING a b", "ECHO ''", "ECHO a", "READONLY", "READWRITE", "ASKING"
    )
    assert both.same("QUIT now", "PING") == CLOSED


def test_unknown_commands(both):
    both.same("NOPE", "nope a b", ["", "a"], ["a\r\nb", "c\nd"], ["x" * 200, "y" * 100, "z" * 100])
    both.same(["NOPE", *range(60)], ["a\0b", "c\0d"], "GET|x k", "CLIENT|ID", ["CLIENT", "y" * 200])
    both.same(every(["CLIENT", "config", "COMMAND", "SCRIPT", "PUBSUB", "CLUSTER"], ["no", "no a"]))


def test_hello(both):
    both.same("HELLO", "HELLO 3", "GET k", "HELLO", "HELLO 2 SETNAME me", "GET k", by=greeting)
    wrong = ["1", "4", "x", "3 SETNAME", "3 SETNAME 'a b'", "3 AUTH default", "3 AUTH who x", "3 x"]
    both.same_in_turn(every("HELLO", wrong, "\nGET k\nCLIENT GETNAME"))
    both.same("HELLO 3 auth default anything setname ''", "CLIENT GETNAME", by=greeting)


def test_reset(both):
    both.same("SELECT 1", "SET k v", "CLIENT SETNAME me", "WATCH k", "MULTI", "RESET")
    both.same("GET k", "CLIENT GETNAME", "EXEC")


def test_names(both):
    names = ["me", "''", "'a b'", "caf\xe9", "a=b"]
    both.same("CLIENT GETNAME", every("CLIENT SETNAME", names, "\nCLIENT GETNAME"))
    both.same(every("CLIENT SETINFO", ["LIB-NAME", "lib-ver", "what"], names))
    both.same(every("CLIENT", ["NO-EVICT", "NO-TOUCH"], ["ON", "off", "x"]))
    both.same("CLIENT ID", by=shape)
    both.same("CLIENT HELP", by=kind)


def test_client_list(pair, both):
    described = client_fields(
        *["name", "db", "sub", "psub", "ssub", "multi", "flags", "cmd", "user", "resp"],
        *["lib-name", "lib-ver", "redir", "watch"],
    )
    both.same("CLIENT SETNAME me", "CLIENT SETINFO LIB-NAME lib", "SELECT 2", "WATCH a")
    both.same("CLIENT INFO", by=described)
    listener, queuer, ids = pair.connect(), pair.connect(), both.ids()
    listener.same_stream("SUBSCRIBE a b", "PSUBSCRIBE c")
    queuer.same("MULTI", "GET k")
    pair.block("BLPOP q 0")
    both.same(every("CLIENT LIST", ["", "TYPE normal", "TYPE pubsub"]), by=described)
    both.same_by_side(lambda side: f"CLIENT LIST ID {ids[side]} 999999", by=described)
    both.same(every("CLIENT LIST", ["TYPE master", "TYPE x", "ID x", "ID 999999", "ID", "x"]))


def test_client_kill(pair, both):
    def address(side):
        return fields(side.ask("CLIENT INFO").text)[b"addr"].decode()

    for form in ["ID {id}", "{address}", "ADDR {address}", "ID {id} USER default SKIPME no"]:
        victim = pair.connect()
        commands = [
            "CLIENT KILL " + form.format(id=number, address=address(side))
            for number, side in zip(victim.ids(), victim.sides, strict=True)
        ]
        both.same_by_side(commands.__getitem__)
        assert victim.same_next() == CLOSED
    listener = pair.connect()
    listener.same("SUBSCRIBE a")
    both.same("CLIENT KILL TYPE pubsub")
    assert listener.same_next() == CLOSED
    wrong = ["127.0.0.1:1", "ID 0", "ID x", "ID 999999", "TYPE x", "USER who", "SKIPME x", "a b"]
    both.same(
        every("CLIENT KILL", [*wrong, "MAXAGE 99999", "MAXAGE x", "LADDR 127.0.0.1:1", "a b c"])
    )
    ids = both.ids()
    both.same_by_side(lambda side: f"CLIENT KILL ID {ids[side]}")
    both.same_by_side(lambda side: f"CLIENT KILL ID {ids[side]} SKIPME no")
    assert both.same_next() == CLOSED


def test_client_reply(both):
    both.same_stream("CLIENT REPLY SKIP", "INCR n", "INCR n", "CLIENT REPLY x")
    both.same_stream("CLIENT REPLY OFF", "INCR n", "NOPE", "CLIENT REPLY SKIP", "CLIENT REPLY ON")


def test_client_pause(start):
    pair = start()
    both = pair.connect()
    both.same(every("CLIENT PAUSE", ["x", "-1", "1 x", "0", "1 ALL"]), "CLIENT UNPAUSE")
    both.same("CLIENT PAUSE 100000 WRITE")
    writer = pair.block("SET k v")
    both.same("GET k", "CLIENT UNPAUSE")
    writer.same_next()
    both.same("GET k")


def test_auth_with_no_password_set(both):
    both.same_in_turn("AUTH x", "AUTH default x", "AUTH who x", "AUTH a b c")


def test_auth(start):
    pair = start("--requirepass", "sesame")
    both = pair.connect(2)
    both.same_in_turn(
        "GET k", "PING", "GET", "NOPE", "MULTI", "EXEC", "HELLO", "HELLO 3", "HELLO 4", "RESET"
    )
    both.same_in_turn(
        "AUTH wrong", "AUTH who sesame", "AUTH SESAME", "HELLO 3 AUTH default wrong", "GET k"
    )
    both.same_in_turn(f"HELLO {pair.protocol} AUTH default sesame", by=greeting)
    both.same_in_turn(
        "GET k", "AUTH wrong", "GET k", "RESET", "GET k", "AUTH sesame", "AUTH default sesame"
    )
    both.same_in_turn("CONFIG SET requirepass other", "GET k", "CONFIG GET requirepass")
    pair.connect(2).same_in_turn("AUTH sesame", "AUTH other")
    pair.connect(2).same_in_turn("QUIT", "PING")
    for request in (b"*11\r\n", b"*1\r\n$16385\r\n"):
        pair.connect(2).same_raw(request)
    both.same_in_turn("CONFIG SET requirepass ''")
    pair.connect().same_in_turn("GET k")


def test_too_many_clients(start):
    pair = start("--maxclients", "2")
    both = pair.connect()
    both.same("PING")
    assert pair.connect(2).same_next(2) == CLOSED
    both.same("PING")
