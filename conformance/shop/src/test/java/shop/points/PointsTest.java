package shop.points;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.simple.JdbcClient;
import shop.ShopTest;

class PointsTest extends ShopTest {
  @Autowired Points points;

  @Test
  void anAwardAddsToTheTotal() {
    counters.set("points:31", 100);
    points.award(31, 20);
    assertThat(counters.get("points:31")).isEqualTo(120);
  }

  @Test
  void anAwardIsRecorded(@Autowired JdbcClient database) {
    points.award(32, 20);
    var awards = database.sql("select points from award where customer = 32").query(Integer.class);
    assertThat(awards.list()).containsExactly(20);
  }
}
