package shop.sales;

public interface Sales {
  /** Takes one unit of a flash sale. False if it is sold out, or is serving another customer. */
  boolean claim(int sale);
}
