package bank;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;

/** Ordinary tests, which pass on the buggy bank too. $BANK names the one to test. */
class BankTest {
  private static final RedisClient REDIS = RedisClient.create(System.getenv("REDIS_URL"));
  private static final Bank BANK =
      System.getenv("BANK").equals("buggy") ? new BuggyBank(REDIS) : new Bank(REDIS);

  private static void assertTakesOne(Consumer<String> action, String name) {
    REDIS.set(name, "5");
    action.accept(name);
    assertEquals("4", REDIS.get(name));
  }

  @Test
  void withdraws() {
    assertTakesOne(BANK::withdraw, "account:7");
  }

  @Test
  void charges() {
    assertTakesOne(BANK::charge, "card:7");
  }

  @Test
  void repays() {
    assertTakesOne(BANK::repay, "loan:7");
  }

  @Test
  void settles() {
    assertTakesOne(BANK::settle, "batch:7");
  }

  @Test
  void redeems() {
    assertTakesOne(BANK::redeem, "voucher:7");
  }

  @Test
  void collects() {
    assertTakesOne(BANK::collect, "fee:7");
  }

  @Test
  void notifies() {
    List<String> outbox = new ArrayList<>();
    BANK.notifyOf("customer:7", outbox);
    assertEquals(List.of("customer:7"), outbox);
  }

  @Test
  void aTopUpAndAPaymentBothCount() throws Exception {
    REDIS.set("wallet:7", "5");
    FutureTask<Void> payment = new FutureTask<>(() -> BANK.spend("wallet:7"), null);
    Thread payer = new Thread(payment);
    payer.start();
    payer.join(600);
    BANK.topUp("wallet:7");
    payment.get();
    assertEquals("14", REDIS.get("wallet:7"));
  }
}
