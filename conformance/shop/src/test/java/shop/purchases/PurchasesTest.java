package shop.purchases;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class PurchasesTest extends ShopTest {
  @Autowired Purchases purchases;

  @Test
  void aPurchaseTakesMoneyAndACopy() throws InterruptedException {
    counters.set("wallet:41", 100);
    counters.set("item:401", 3);
    purchases.buy(41, 401, 30);
    assertThat(counters.get("wallet:41")).isEqualTo(70);
    assertThat(counters.get("item:401")).isEqualTo(2);
  }

  @Test
  void aRefundGivesBothBack() throws InterruptedException {
    counters.set("wallet:42", 70);
    counters.set("item:402", 2);
    purchases.refund(42, 402, 30);
    assertThat(counters.get("wallet:42")).isEqualTo(100);
    assertThat(counters.get("item:402")).isEqualTo(3);
  }
}
