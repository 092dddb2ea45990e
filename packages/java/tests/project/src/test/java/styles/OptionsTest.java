package styles;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@Lockyard(nodes = 2)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OptionsTest extends Contract {
    final String url = System.getenv("REDIS_URL");

    @Test
    void reachTheFieldsOfAnInstanceThatIsMadeFirst(Yard yard) {
        assertEquals(yard.uri().toString(), url);
    }
}
