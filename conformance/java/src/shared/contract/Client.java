package contract;

import java.time.Duration;
import java.util.function.Function;

/** A library with connections of its own: it stands for one process of an application. */
public record Client<C extends Contender>(Function<Duration, C> contenders, Runnable shutdown)
        implements AutoCloseable {

    public C contender(Duration lease) {
        return contenders.apply(lease);
    }

    @Override
    public void close() {
        shutdown.run();
    }
}
