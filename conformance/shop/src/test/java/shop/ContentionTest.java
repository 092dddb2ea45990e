package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import shop.coupons.Coupons;
import shop.orders.Orders;
import shop.purchases.Purchases;
import shop.sales.Sales;

/** Customers at the same time. Each of these fails on the buggy shop. */
@Tag("contention")
class ContentionTest extends ShopTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final ExecutorService customers = Executors.newCachedThreadPool();
  @Autowired PausingCounters pauses;

  @AfterEach
  void waitForCustomers() throws InterruptedException {
    customers.shutdown();
    assertThat(customers.awaitTermination(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
  }

  @Test
  void theLastUnitOfASaleGoesToOneOfTwoCustomers(@Autowired Sales sales) throws Exception {
    counters.set("sale:13", 1);
    Future<Boolean> first;
    boolean second;
    try (var pause = pauses.pauseAfterReading("sale:13", 1)) {
      first = customers.submit(() -> sales.claim(13));
      pause.awaitReaders();
      second = sales.claim(13);
    }
    assertThat(List.of(first.get(), second)).containsExactly(true, false);
  }

  @Test
  void aCouponThatIsBeingUsedIsRefused(@Autowired Coupons coupons) throws Exception {
    counters.set("coupon:23", 1);
    Future<Boolean> first;
    boolean second;
    try (var pause = pauses.pauseAfterReading("coupon:23", 1)) {
      first = customers.submit(() -> coupons.redeem(23));
      pause.awaitReaders();
      second = coupons.redeem(23);
    }
    assertThat(List.of(first.get(), second)).containsExactly(true, false);
  }

  @Test
  void aRefundDuringAPurchaseEnds(@Autowired Purchases purchases) throws Exception {
    counters.set("wallet:43", 100);
    counters.set("item:403", 3);
    Future<?> purchase;
    Future<?> refund;
    try (var pause = pauses.pauseAfterReading("wallet:43", 1)) {
      purchase =
          customers.submit(
              () -> {
                purchases.buy(43, 403, 30);
                return null;
              });
      pause.awaitReaders();
      refund =
          customers.submit(
              () -> {
                purchases.refund(43, 403, 20);
                return null;
              });
      await().atMost(PATIENCE).until(() -> hasWaiter("lock:wallet:43"));
    }
    await()
        .atMost(PATIENCE)
        .during(Duration.ofMillis(500))
        .until(() -> refund.isDone() || hasWaiter("lock:item:403"));
    boolean deadlocked = refund.cancel(true);
    purchase.get();
    assertThat(deadlocked).as("each waits for the other's lock").isFalse();
    assertThat(counters.get("wallet:43")).isEqualTo(90);
    assertThat(counters.get("item:403")).isEqualTo(3);
  }

  @Test
  void twoHundredOrdersTakeTwoHundredOffTheStock(@Autowired Orders orders) throws Exception {
    counters.set("stock:63", 1000);
    List<Future<Boolean>> placements = new ArrayList<>();
    try (var pause = pauses.pauseAfterReading("stock:63", 200)) {
      for (int i = 0; i < 200; i++) {
        placements.add(customers.submit(() -> orders.place(63, 1)));
      }
      pause.awaitReaders();
    }
    for (Future<Boolean> placed : placements) {
      assertThat(placed.get()).isTrue();
    }
    assertThat(counters.get("stock:63")).isEqualTo(800);
  }

  /** A thread that waits for a Redisson lock listens on this channel. */
  private boolean hasWaiter(String lock) {
    return redisson.getTopic("redisson_lock__channel:{" + lock + "}").countSubscribers() > 0;
  }
}
