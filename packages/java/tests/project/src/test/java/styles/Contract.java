package styles;

import static org.junit.jupiter.api.Assertions.assertNotEquals;

import dev.lockyard.Yard;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

abstract class Contract {
    @Nested
    class Inherited {
        @Test
        void hasTheOptionsOfTheSubclass(Yard yard) {
            assertNotEquals(yard.port(), yard.node(1).port());
        }
    }
}
