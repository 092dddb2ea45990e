package harness;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Work on a thread of its own, whose failure becomes the test's. */
public final class Background {
    @FunctionalInterface
    public interface Work {
        void run() throws Exception;
    }

    private final FutureTask<Void> task;

    private Background(FutureTask<Void> task) {
        this.task = task;
    }

    public static Background start(Work work) {
        FutureTask<Void> task = new FutureTask<>(() -> {
            work.run();
            return null;
        });
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return new Background(task);
    }

    /** Lets the threads go at the same moment, each with the work made for its number, and waits for all. */
    public static void race(int threads, IntFunction<Work> workOf) throws Exception {
        CyclicBarrier start = new CyclicBarrier(threads);
        List<Background> runners = IntStream.range(0, threads)
                .mapToObj(workOf)
                .map(work -> start(() -> {
                    start.await();
                    work.run();
                }))
                .toList();
        try {
            for (Background runner : runners) {
                runner.task.get();
            }
        } finally {
            runners.forEach(runner -> runner.task.cancel(true));
        }
    }

    /** The pause also lets a waiter that has just subscribed make its last try and go to sleep. */
    public void assertBlocked() {
        assertThrows(TimeoutException.class, () -> task.get(100, MILLISECONDS), "it should still be waiting");
    }

    public void assertFinishes() throws Exception {
        task.get(Waiting.PATIENCE_MS, MILLISECONDS);
    }
}
