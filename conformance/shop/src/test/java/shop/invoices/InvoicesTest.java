package shop.invoices;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.ShopTest;

class InvoicesTest extends ShopTest {
  @Autowired Invoices invoices;

  @Test
  void aYearStartsAtOne() {
    assertThat(invoices.nextNumber(2031)).isEqualTo(1);
  }

  @Test
  void numbersFollowEachOther() {
    counters.set("invoice:2030", 57);
    assertThat(invoices.nextNumber(2030)).isEqualTo(58);
    assertThat(invoices.nextNumber(2030)).isEqualTo(59);
  }
}
