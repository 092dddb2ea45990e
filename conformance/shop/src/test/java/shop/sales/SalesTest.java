package shop.sales;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class SalesTest extends ShopTest {
  @Autowired Sales sales;

  @Test
  void aClaimTakesOneUnit() {
    counters.set("sale:11", 5);
    assertThat(sales.claim(11)).isTrue();
    assertThat(counters.get("sale:11")).isEqualTo(4);
  }

  @Test
  void theLastUnitIsSoldOnce() {
    counters.set("sale:12", 1);
    assertThat(sales.claim(12)).isTrue();
    assertThat(sales.claim(12)).isFalse();
    assertThat(counters.get("sale:12")).isZero();
  }
}
