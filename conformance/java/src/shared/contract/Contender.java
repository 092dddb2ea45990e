package contract;

/** One party that wants the lock, through one library. A single thread uses it. */
public interface Contender {
    boolean tryAcquire() throws InterruptedException;

    /** Waits for the lock, in the library's own way if it has one. */
    void acquire() throws InterruptedException;

    /** Waits for the lock while other threads keep taking and releasing it. */
    default void contend() throws InterruptedException {
        acquire();
    }

    /** Releases a lock that it holds. */
    void release();

    /** Tries to release a lock that it does not hold, and checks how the library says no. */
    void assertReleaseRefused();
}
