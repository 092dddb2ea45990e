package app;

import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.lockyard.Pause;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(classes = {Application.class, Points.class})
class PointsTest {
    @Autowired Points points;
    @Autowired RedissonClient redisson;

    @Test
    void theLockIsHeldUntilTheCommit(Yard yard) {
        try (Pause commit = yard.before("EXEC").key("points:7").pause()) {
            commit.runUntilPaused(() -> points.award(7, 10));
            assertTrue(redisson.getLock("lock:points:7").isLocked(), "unlocked before the commit");
        }
    }
}
