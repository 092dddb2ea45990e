package dev.lockyard.internal.hooks;

import java.lang.StackWalker.StackFrame;
import java.util.List;

/** A line of the user's source. */
final class Place {
    static final Place UNKNOWN = new Place("", 0);

    final String file;
    final int line;

    Place(String file, int line) {
        this.file = file;
        this.line = line;
    }

    /** Innermost first. There are two where an inline function of the user's was copied into this frame's method. */
    static List<Place> of(StackFrame frame) {
        Place compiled = new Place(frame.getFileName(), frame.getLineNumber());
        return compiled.file.endsWith(".kt") ? InlinedLines.of(frame.getDeclaringClass()).resolve(compiled)
                : List.of(compiled);
    }
}
