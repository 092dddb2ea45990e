package harness;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ObjectOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;

/** lockyard's controls. An error reply is thrown. */
public final class Yard {
    private record Name(String text) implements ProtocolKeyword {
        @Override
        public byte[] getBytes() {
            return text.getBytes(StandardCharsets.US_ASCII);
        }

        @Override
        public String toString() {
            return text;
        }
    }

    private final RedisCommands<String, String> connection;

    Yard(RedisCommands<String, String> connection) {
        this.connection = connection;
    }

    /** Sends the line's words, which have single spaces between them. */
    public Object send(String line) {
        List<String> words = List.of(line.split(" "));
        CommandArgs<String, String> arguments = new CommandArgs<>(StringCodec.UTF8);
        arguments.addValues(words.subList(1, words.size()));
        return connection.dispatch(new Name(words.get(0)), new ObjectOutput<>(StringCodec.UTF8), arguments);
    }

    public void advance(Duration span) {
        send("YARD.CLOCK ADVANCE " + span.toMillis());
    }

    /** One of the lists in the audit's report, such as its findings. */
    public List<JsonObject> reported(String list) {
        JsonObject report = JsonParser.parseString((String) send("YARD.AUDIT REPORT")).getAsJsonObject();
        return report.getAsJsonArray(list).asList().stream().map(JsonElement::getAsJsonObject).toList();
    }
}
