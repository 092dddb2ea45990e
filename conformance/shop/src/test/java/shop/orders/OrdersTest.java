package shop.orders;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class OrdersTest extends ShopTest {
  @Autowired Orders orders;

  @Test
  void anOrderComesOffTheStock() {
    counters.set("stock:61", 10);
    assertThat(orders.place(61, 3)).isTrue();
    assertThat(counters.get("stock:61")).isEqualTo(7);
  }

  @Test
  void anOrderForTooManyIsRefused() {
    counters.set("stock:62", 2);
    assertThat(orders.place(62, 3)).isFalse();
    assertThat(counters.get("stock:62")).isEqualTo(2);
  }
}
