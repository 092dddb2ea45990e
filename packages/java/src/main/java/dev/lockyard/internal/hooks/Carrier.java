package dev.lockyard.internal.hooks;

/** Added to a client's command objects, to carry {@code YARD.FROM} from the thread that asks to the one that writes. */
public interface Carrier {
    /** The encoded request, or null if the sender is unknown. */
    byte[] lockyardFrom();

    void lockyardFrom(byte[] request);
}
