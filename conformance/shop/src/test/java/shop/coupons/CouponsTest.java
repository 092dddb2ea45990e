package shop.coupons;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class CouponsTest extends ShopTest {
  @Autowired Coupons coupons;

  @Test
  void redeemingSpendsOneUse() {
    counters.set("coupon:21", 3);
    assertThat(coupons.redeem(21)).isTrue();
    assertThat(counters.get("coupon:21")).isEqualTo(2);
  }

  @Test
  void anUnknownCouponIsRefused() {
    assertThat(coupons.redeem(22)).isFalse();
  }
}
