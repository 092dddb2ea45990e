package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;

import harness.Background;
import harness.Server;
import harness.Waiting;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

class FairLockTest implements RLockContract {
    @Override
    public RLock lock(RedissonClient redisson, String name) {
        return redisson.getFairLock(name);
    }

    @Test
    void waitersAreServedInTheOrderTheyCame(Server server) throws Exception {
        Holder holder = newRival(server);
        holder.acquire();
        List<Integer> served = new CopyOnWriteArrayList<>();
        List<Background> waiters = new ArrayList<>();
        for (int place : List.of(1, 2, 3)) {
            Holder rival = newRival(server);
            waiters.add(Background.start(() -> {
                rival.acquire();
                served.add(place);
                rival.release();
            }));
            Waiting.until(
                    "waiter " + place + " is in the queue",
                    () -> server.observer().llen("redisson_lock_queue:{" + NAME + "}") == place);
        }

        holder.release();
        for (Background waiter : waiters) {
            waiter.assertFinishes();
        }
        assertEquals(List.of(1, 2, 3), served);
    }
}
