package app

import redis.clients.jedis.JedisPooled
import redis.clients.jedis.params.SetParams
import java.util.UUID

const val RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0"

inline fun <T> JedisPooled.withLock(key: String, work: () -> T): T {
    val token = UUID.randomUUID().toString()
    checkNotNull(set(key, token, SetParams().nx().px(60_000)))
    try {
        return work()
    } finally {
        eval(RELEASE, 1, key, token)
    }
}
