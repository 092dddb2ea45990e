package contract;

import java.time.Duration;
import java.util.function.BiFunction;

/** A library with connections of its own: it stands for one process of an application. */
public record Client<C extends Contender>(BiFunction<String, Duration, C> contenders, Runnable shutdown)
        implements AutoCloseable {

    public C contender(Duration lease) {
        return contender(LockContract.NAME, lease);
    }

    public C contender(String name, Duration lease) {
        return contenders.apply(name, lease);
    }

    @Override
    public void close() {
        shutdown.run();
    }
}
