package redisson;

import org.redisson.config.Config;
import org.redisson.config.Protocol;

/** The same lock in RESP3, where a waiter is woken by a push. */
class Resp3LockTest extends LockTest {
    @Override
    public void configure(Config config) {
        config.setProtocol(Protocol.RESP3);
    }
}
