package dev.lockyard.internal.hooks;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Kotlin numbers inlined code past the end of its file, and says in the class's source map where it came from. */
final class InlinedLines {
    /** A section, a file with its class on the next line, or a run of lines: {@code from#file,count:to,step}. */
    private static final Pattern ENTRY = Pattern.compile("^(?:\\*S (?<section>\\w+)"
            + "|\\+ (?<id>\\d+) (?<name>.+)\\R(?<type>.+)"
            + "|(?<from>\\d+)#(?<file>\\d+)(?:,(?<count>\\d+))?:(?<to>\\d+)(?:,(?<step>\\d+))?)$", Pattern.MULTILINE);
    private static final String CALL_SITES = "KotlinDebug";

    private static final ClassValue<InlinedLines> BY_CLASS = new ClassValue<>() {
        @Override
        protected InlinedLines computeValue(Class<?> type) {
            return new InlinedLines(type);
        }
    };

    /** Both by the compiled line. A library's inline function has a call site, and no source of the user's. */
    private final Map<Integer, Place> sources = new HashMap<>();
    private final Map<Integer, Place> callSites = new HashMap<>();

    private InlinedLines(Class<?> type) {
        String sourceMap = Objects.requireNonNullElse(ClassFiles.read(type).sourceDebug, "");
        Map<String, String> usersFiles = new HashMap<>();
        Map<Integer, Place> places = sources;
        for (Matcher entry = ENTRY.matcher(sourceMap); entry.find(); ) {
            if (entry.group("section") != null) {
                places = entry.group("section").equals(CALL_SITES) ? callSites : sources;
                usersFiles.clear();
            } else if (entry.group("id") == null) {
                addRun(entry, usersFiles.get(entry.group("file")), places);
            } else if (isUsers(entry.group("type"), type.getClassLoader())) {
                usersFiles.put(entry.group("id"), entry.group("name"));
            }
        }
    }

    static InlinedLines of(Class<?> type) {
        return BY_CLASS.get(type);
    }

    List<Place> resolve(Place compiled) {
        Place source = sources.get(compiled.line);
        Place callSite = callSites.get(compiled.line);
        if (callSite == null) {
            return List.of(source == null ? compiled : source);
        }
        return source == null ? List.of(callSite) : List.of(source, callSite);
    }

    private static void addRun(Matcher run, String file, Map<Integer, Place> places) {
        int step = number(run, "step");
        for (int index = 0; file != null && index < number(run, "count") * step; index++) {
            places.put(number(run, "to") + index, new Place(file, number(run, "from") + index / step));
        }
    }

    private static int number(Matcher run, String name) {
        return Integer.parseInt(Objects.requireNonNullElse(run.group(name), "1"));
    }

    private static boolean isUsers(String type, ClassLoader loader) {
        try {
            CodeKind kind = CodeKind.of(Class.forName(type.replace('/', '.'), false, loader));
            return kind == CodeKind.APPLICATION || kind == CodeKind.TESTS;
        } catch (ClassNotFoundException | LinkageError madeUp) {
            // Kotlin names a class that does not exist for the bounds of a lambda.
            return false;
        }
    }
}
