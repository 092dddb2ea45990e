package redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import harness.Background;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RStream;
import org.redisson.api.stream.StreamAddArgs;
import org.redisson.api.stream.StreamCreateGroupArgs;
import org.redisson.api.stream.StreamMessageId;
import org.redisson.api.stream.StreamReadGroupArgs;

@ExtendWith(ServerExtension.class)
class StreamTest {
    private static final String GROUP = "packers";

    @Test
    void anEntryThatOneConsumerLeavesIsClaimedByAnother(Server server) throws Exception {
        RStream<String, String> orders = Instance.open(server).getStream("orders");
        orders.createGroup(StreamCreateGroupArgs.name(GROUP).makeStream());
        StreamReadGroupArgs waiting = StreamReadGroupArgs.neverDelivered().timeout(Waiting.PATIENCE);
        Background ada = Background.start(() -> assertEquals(1, orders.readGroup(GROUP, "ada", waiting).size()));
        Waiting.until("the read has begun", () -> !orders.listConsumers(GROUP).isEmpty());
        StreamMessageId id = orders.add(StreamAddArgs.entry("item", "lamp"));
        ada.assertFinishes();

        assertEquals(Map.of(), orders.claim(GROUP, "bob", 600_000, MILLISECONDS, id));
        var claimed = orders.autoClaim(GROUP, "bob", 0, MILLISECONDS, StreamMessageId.MIN, 10);
        assertEquals(Map.of(id, Map.of("item", "lamp")), claimed.getMessages());
        assertEquals(Set.of("bob"), orders.getPendingInfo(GROUP).getConsumerNames().keySet());
        assertEquals(1, orders.ack(GROUP, id));
        assertEquals(0, orders.listGroups().get(0).getPending());
        assertEquals(id, orders.getInfo().getLastGeneratedId());
    }
}
