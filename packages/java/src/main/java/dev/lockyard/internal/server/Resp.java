package dev.lockyard.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/** As much of RESP2 as the package speaks. It cannot use a Redis client, whose version is the user's to choose. */
public final class Resp {
    private Resp() {}

    public static byte[] request(String... words) {
        StringBuilder text = new StringBuilder(256).append('*').append(words.length).append("\r\n");
        for (String word : words) {
            text.append('$').append(word.getBytes(UTF_8).length).append("\r\n").append(word).append("\r\n");
        }
        return text.toString().getBytes(UTF_8);
    }

    /** A String, a Long, a List of replies, or null. An error is thrown. */
    static Object reply(InputStream input) throws IOException {
        int type = input.read();
        String line = line(input);
        switch (type) {
            case '+':
                return line;
            case '-':
                throw new IllegalStateException("lockyard: " + line);
            case ':':
                return Long.valueOf(line);
            case '$':
                return bulk(input, Integer.parseInt(line));
            case '*':
                List<Object> items = new ArrayList<>();
                for (int left = Integer.parseInt(line); left > 0; left--) {
                    items.add(reply(input));
                }
                return items;
            default:
                throw new IOException("not a RESP2 reply: " + (char) type + line);
        }
    }

    private static String bulk(InputStream input, int length) throws IOException {
        if (length < 0) {
            return null;
        }
        String text = new String(input.readNBytes(length), UTF_8);
        line(input);
        return text;
    }

    private static String line(InputStream input) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0) {
                throw new EOFException("the connection was closed");
            }
            if (next != '\r') {
                line.write(next);
            }
        }
        return line.toString(UTF_8);
    }
}
