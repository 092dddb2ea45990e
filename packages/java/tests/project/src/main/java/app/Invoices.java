package app;

/** Leaves its lock held when there is nothing to bill. */
public final class Invoices {
    private Invoices() {}

    public static boolean bill(InvoiceLock lock, int amount) {
        if (!lock.acquire() || amount == 0) {
            return false;
        }
        return lock.release();
    }
}
