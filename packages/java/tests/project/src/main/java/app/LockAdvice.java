package app;

import java.util.UUID;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** Runs each method of a bean under a lock, which it deletes with no check. */
public class LockAdvice implements MethodInterceptor {
    private final Jedis redis;

    public LockAdvice(Jedis redis) {
        this.redis = redis;
    }

    @Override
    public Object invoke(MethodInvocation call) throws Throwable {
        String key = "lock:" + call.getMethod().getName();
        redis.set(key, UUID.randomUUID().toString(), SetParams.setParams().nx().px(60_000));
        try {
            return call.proceed();
        } finally {
            redis.del(key);
        }
    }
}
