package shop.orders;

public interface Orders {
  /** Takes goods off the stock. False if there are too few. */
  boolean place(int product, int quantity);
}
