package shop.payouts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class PayoutsTest extends ShopTest {
  @Autowired Payouts payouts;

  @Test
  void aPayoutComesOffTheEarnings() {
    counters.set("earnings:91", 500);
    payouts.pay(91, 200);
    assertThat(counters.get("earnings:91")).isEqualTo(300);
  }

  @Test
  void nobodyIsPaidMoreThanTheyEarned() {
    counters.set("earnings:92", 100);
    assertThatIllegalArgumentException().isThrownBy(() -> payouts.pay(92, 200));
    assertThat(counters.get("earnings:92")).isEqualTo(100);
  }
}
