package dev.lockyard.internal.hooks;

/** Added to a client's command objects, to carry their sender from the thread that asks to the one that writes. */
public interface Carrier {
    /** Null if the sender is unknown. */
    Sender lockyardFrom();

    void lockyardFrom(Sender sender);
}
