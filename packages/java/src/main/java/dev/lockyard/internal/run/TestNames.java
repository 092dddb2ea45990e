package dev.lockyard.internal.run;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Names a test as its findings do: {@code OrderTest.sellsOne}, or {@code OrderTest.sells[2]} if it repeats. */
public final class TestNames {
    private static final Map<String, String> IDS_BY_NAME = new ConcurrentHashMap<>();

    private TestNames() {}

    public static String of(ExtensionContext test) {
        String id = test.getUniqueId();
        String type = test.getRequiredTestClass().getName();
        int number = id.lastIndexOf(":#");
        String invocation = number < 0 ? "" : "[" + id.substring(number + 2, id.indexOf(']', number)) + "]";
        String method = test.getRequiredTestMethod().getName();
        String name = type.substring(type.lastIndexOf('.') + 1) + "." + method + invocation;
        // Classes of two packages, or overloaded methods, may share the short name.
        String owner = IDS_BY_NAME.putIfAbsent(name, id);
        return owner == null || owner.equals(id) ? name : id;
    }
}
