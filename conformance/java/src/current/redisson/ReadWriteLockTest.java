package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.WaiterContract;
import harness.Background;
import harness.Server;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** The write lock meets the contracts; the tests here add readers. */
class ReadWriteLockTest implements RLockContract {
    @Override
    public RLock lock(RedissonClient redisson, String name) {
        return redisson.getReadWriteLock(name).writeLock();
    }

    private static Holder reader(RedissonClient redisson, Duration lease) {
        return new Holder(redisson.getReadWriteLock(NAME).readLock(), lease);
    }

    private static Holder newReader(Server server) {
        return reader(Instance.open(server), LONG_LEASE);
    }

    @Test
    void readersShareAndTheLastOneWakesAWriter(Server server) throws Exception {
        Holder first = newReader(server);
        Holder second = newReader(server);
        assertTrue(first.tryAcquire());
        assertTrue(second.tryAcquire());
        Background writer = WaiterContract.startWaiter(newRival(server));
        server.awaitSubscriber();

        first.release();
        writer.assertBlocked();
        second.release();
        writer.assertFinishes();
    }

    @Test
    void aWriterKeepsAReaderWaiting(Server server) throws Exception {
        Holder writer = newRival(server);
        assertTrue(writer.tryAcquire());
        Background reader = WaiterContract.startWaiter(newReader(server));
        server.awaitSubscriber();
        reader.assertBlocked();

        writer.release();
        reader.assertFinishes();
    }

    @Test
    void aReaderReentersAndAStrangerCannotReleaseIt(Server server) throws Exception {
        Holder reader = newReader(server);
        Holder writer = newRival(server);
        assertTrue(reader.tryAcquire());
        assertTrue(reader.tryAcquire());
        reader.release();
        newReader(server).assertReleaseRefused();
        assertFalse(writer.tryAcquire());

        reader.release();
        assertTrue(writer.tryAcquire());
        writer.release();
    }

    @Test
    void aWriterStepsDownToAReader(Server server) throws Exception {
        RedissonClient redisson = Instance.open(server);
        Holder writing = new Holder(lock(redisson, NAME), LONG_LEASE);
        Holder reading = reader(redisson, LONG_LEASE);
        Holder otherReader = newReader(server);
        assertTrue(writing.tryAcquire());
        assertTrue(reading.tryAcquire());
        assertFalse(otherReader.tryAcquire());

        writing.release();
        assertTrue(otherReader.tryAcquire());
        otherReader.release();
        reading.release();
        assertEquals(0, server.observer().exists(NAME));
    }

    @Test
    void aDeadReaderLetsAWriterInWhenItsLeaseEnds(Server server) throws Exception {
        server.draws("leaked-lock");
        Holder writer = newRival(server);
        Instance doomed = server.closeAfterTest(Instance.start(server, config -> {}));
        assertTrue(reader(doomed.redisson(), shortLease()).tryAcquire());
        server.kill(doomed);
        WaiterContract.startWaiter(writer).assertFinishes();
    }
}
