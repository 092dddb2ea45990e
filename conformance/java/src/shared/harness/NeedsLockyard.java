package harness;

import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.Tag;

/** For tests that move the clock, cause faults or use lockyard's topologies. `run` leaves them out on Redis. */
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Tag("lockyard")
public @interface NeedsLockyard {}
