package contract;

import java.time.Duration;

/** A contender that can ask for a new lease on the lock that it holds. */
public interface RenewableContender extends Contender {
    boolean renew(Duration lease);
}
