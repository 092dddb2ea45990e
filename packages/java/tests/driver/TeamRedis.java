package driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Stands in for the team's Redis, on loopback. It notes all that comes, accepts SET, and knows no other command. */
final class TeamRedis implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final BlockingQueue<String> seen = new LinkedBlockingQueue<>();

    TeamRedis() throws IOException {
        new Thread(this::serve).start();
    }

    int port() {
        return listener.getLocalPort();
    }

    String url() {
        return "redis://127.0.0.1:" + port();
    }

    /** The connections and requests since the last call. */
    List<String> takeSeen() {
        List<String> taken = new ArrayList<>();
        seen.drainTo(taken);
        return taken;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void serve() {
        while (!listener.isClosed()) {
            try (Socket client = listener.accept()) {
                seen.add("(a connection)");
                answer(client);
            } catch (IOException | NumberFormatException ended) {
                // Only what was seen matters.
            }
        }
    }

    private void answer(Socket client) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
        for (String head = input.readLine(); head != null; head = input.readLine()) {
            List<String> words = new ArrayList<>();
            for (int left = Integer.parseInt(head.substring(1)); left > 0; left--) {
                input.readLine();
                words.add(input.readLine());
            }
            seen.add(String.join(" ", words));
            String reply = "SET".equals(words.get(0)) ? "+OK" : "-ERR unknown command '" + words.get(0) + "'";
            client.getOutputStream().write((reply + "\r\n").getBytes(UTF_8));
        }
    }
}
