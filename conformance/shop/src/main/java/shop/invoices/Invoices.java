package shop.invoices;

public interface Invoices {
  /** Numbers start at 1 each year, and have no gaps. */
  int nextNumber(int year);
}
