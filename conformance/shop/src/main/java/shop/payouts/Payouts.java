package shop.payouts;

public interface Payouts {
  /** Pays a seller from their earnings. Throws IllegalArgumentException if those are too low. */
  void pay(int seller, int amount);
}
