package shop.points;

public interface Points {
  /** Adds loyalty points to a customer's total, and records the award in the database. */
  void award(int customer, int points);
}
