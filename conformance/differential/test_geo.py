import random

from rig.samples import NOT_FLOATS, ONE_OF_EACH
from rig.wire import every

SICILY = "GEOADD g 13.361389 38.115556 Palermo 15.087269 37.502669 Catania 12.758 38.788 sea"
TARGETS = ["g", "missing", "list"]


def test_adding(both):
    options = ["", "NX", "XX", "CH", "xx ch", "NX XX", "GT", "NX CH NX"]
    places = ["1 2 a", "1 3 a 4 5 b", "1 2", "180 85.05112878 c", "-180 -85.05112878 d", ""]
    both.same(ONE_OF_EACH, every("GEOADD", TARGETS, options, places))
    both.same(every("GEOADD g 0 0 z", [*NOT_FLOATS, 180.1, "inf"], "0 a"), "GEOADD g 0 -85.06 a")
    both.same(every(["GEOPOS", "GEOHASH"], "g a b c d"))
    both.same_keys()


def test_reading(both):
    both.same(ONE_OF_EACH, SICILY, every(["GEOPOS", "GEOHASH"], TARGETS, ["", "Palermo no sea"]))
    units = ["", "m", "KM", "ft", "mi", "yd", "m m"]
    both.same(every("GEODIST", TARGETS, "Palermo", ["Catania", "Palermo", "no"], units))


def test_search_options(both):
    options = ["", "ASC", "DESC", "COUNT 2", "COUNT 1 ANY", "ANY", "COUNT 0", "COUNT x", "COUNT"]
    options += ["WITHCOORD WITHHASH withdist", "STORE out", "STOREDIST out", "STOREDIST", "what"]
    options += ["STORE out WITHDIST", "STORE a STOREDIST out"]
    reaches, after = ["300 km", "0 m", "-1 m", "x m", "1 yd"], "\nZRANGE out 0 -1 WITHSCORES"
    both.same(ONE_OF_EACH, SICILY)
    for suffix in ("", "_RO"):
        both.same(every(f"GEORADIUS{suffix}", TARGETS, ["15 37", "0 90"], reaches, options, after))
        both.same(every(f"GEORADIUSBYMEMBER{suffix}", TARGETS, ["sea", "no"], reaches, options))
    centers = ["FROMMEMBER sea", "FROMMEMBER no", "FROMLONLAT 15 37", "ASC ASC"]
    shapes = ["BYRADIUS 200 km", "BYBOX 400 300 km", "BYBOX -1 1 m", "BYBOX 1 x m", "ASC ASC ASC"]
    commands = ["GEOSEARCH", "geosearchstore out"]
    both.same(every(commands, TARGETS, centers, shapes, [*options, *centers, *shapes], after))


def test_random_places_all_over_the_map(both):
    rng = random.Random(1)

    def point():
        edge = rng.choice([179.9, -179.9, 0, rng.uniform(-179, 179)])
        latitude = rng.choice([84.9, -70, 0, rng.uniform(-84, 84)])
        return f"{edge + rng.uniform(-0.1, 0.1):.6f} {latitude + rng.uniform(-0.1, 0.1):.6f}"

    both.same(*(f"GEOADD g {point()} m{n}" for n in range(600)))
    both.same(every("GEOHASH g", [f"m{n}" for n in range(600)]))
    for _ in range(300):
        width, height = (round(10 ** rng.uniform(0, 4.5), 1) for _ in range(2))
        shapes = [f"BYRADIUS {width} km", f"BYBOX {width} {height} km"]
        both.same(every(f"GEOSEARCH g FROMLONLAT {point()}", shapes, ["WITHDIST", "DESC COUNT 5"]))
