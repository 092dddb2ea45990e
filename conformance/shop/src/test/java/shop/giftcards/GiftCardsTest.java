package shop.giftcards;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class GiftCardsTest extends ShopTest {
  @Autowired GiftCards giftCards;

  @Test
  void spendingLowersTheBalance() {
    counters.set("giftcard:71", 50);
    assertThat(giftCards.spend(71, 20)).isTrue();
    assertThat(counters.get("giftcard:71")).isEqualTo(30);
  }

  @Test
  void aTopUpRaisesIt() {
    counters.set("giftcard:72", 5);
    giftCards.topUp(72, 25);
    assertThat(counters.get("giftcard:72")).isEqualTo(30);
  }
}
