package locks;

/** A lock that is released without a check of its owner. */
public interface Locks {
    boolean take(String key) throws Exception;

    void count(String key) throws Exception;

    void release(String key) throws Exception;
}
