package shop.deliveries;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class DeliveriesTest extends ShopTest {
  @Autowired Deliveries deliveries;

  @Test
  void eachBookingTakesAPlace() {
    counters.set("van:81", 8);
    assertThat(deliveries.book(81)).isTrue();
    assertThat(deliveries.book(81)).isTrue();
    assertThat(counters.get("van:81")).isEqualTo(6);
  }

  @Test
  void aFullVanIsRefused() {
    counters.set("van:82", 0);
    assertThat(deliveries.book(82)).isFalse();
  }
}
