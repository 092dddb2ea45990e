package shop.deliveries;

public interface Deliveries {
  /** Books a place on a van. False if it is full. */
  boolean book(int van);
}
