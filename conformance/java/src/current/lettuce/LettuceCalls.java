package lettuce;

import contract.TokenLock;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.SetArgs;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.time.Duration;
import java.util.List;

/** A lock's calls, on a connection to one node or to a cluster. */
public record LettuceCalls(RedisClusterCommands<String, String> commands, Runnable afterSet)
        implements TokenLock.Calls {
    @Override
    public boolean setIfAbsent(String key, String token, Duration lease) {
        String reply = commands.set(key, token, SetArgs.Builder.nx().px(lease));
        afterSet.run();
        return "OK".equals(reply);
    }

    @Override
    public Object eval(String script, List<String> keys, List<String> arguments) {
        return commands.eval(
                script, ScriptOutputType.INTEGER, keys.toArray(String[]::new), arguments.toArray(String[]::new));
    }
}
