package app

import redis.clients.jedis.JedisPooled

class Shop(private val redis: JedisPooled) {
    fun sell(item: Int) {
        val stock = redis.withLock("lock:stock:$item") { redis.get("stock:$item").toInt() }
        listOf("stock:$item").forEach { redis.set(it, "${stock - 1}") }
    }
}
