package spring;

import static org.junit.jupiter.api.Assertions.assertEquals;

import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.data.redis.connection.stream.Consumer;
import org.springframework.data.redis.connection.stream.ReadOffset;
import org.springframework.data.redis.connection.stream.StreamOffset;
import org.springframework.data.redis.core.StreamOperations;
import org.springframework.data.redis.stream.StreamMessageListenerContainer;
import org.springframework.data.redis.stream.StreamMessageListenerContainer.StreamMessageListenerContainerOptions;

@ExtendWith(ServerExtension.class)
class StreamListenerTest {
    private static final String STREAM = "orders";
    private static final String GROUP = "packers";

    @Test
    void overLettuce(Server server) {
        hearsEachEntryInOrder(server.closeAfterTest(Connections.overLettuce(server)));
    }

    @Test
    void overJedis(Server server) {
        hearsEachEntryInOrder(server.closeAfterTest(Connections.overJedis(server)));
    }

    private static void hearsEachEntryInOrder(Connections connections) {
        StreamOperations<String, String, String> streams = connections.template().opsForStream();
        streams.createGroup(STREAM, GROUP);
        var options = StreamMessageListenerContainerOptions.builder().pollTimeout(Duration.ofMillis(100));
        var container = StreamMessageListenerContainer.create(connections.factory(), options.build());
        List<String> heard = new CopyOnWriteArrayList<>();
        var subscription = container.receive(
                Consumer.from(GROUP, "ada"), StreamOffset.create(STREAM, ReadOffset.lastConsumed()), entry -> {
                    streams.acknowledge(GROUP, entry);
                    heard.add(entry.getValue().get("item"));
                });
        container.start();
        try {
            List<String> items = List.of("lamp", "desk", "chair");
            items.forEach(item -> streams.add(STREAM, Map.of("item", item)));
            Waiting.until("every entry is heard", () -> heard.size() >= items.size());
            assertEquals(items, heard);
            assertEquals(0, streams.pending(STREAM, GROUP).getTotalPendingMessages());
        } finally {
            container.stop();
            Waiting.until("the listener stops", () -> !subscription.isActive());
        }
    }
}
