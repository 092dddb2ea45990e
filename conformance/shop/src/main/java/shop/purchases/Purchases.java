package shop.purchases;

public interface Purchases {
  /** Takes the price from a wallet, and one copy of the item from the shelf. */
  void buy(int wallet, int item, int price) throws InterruptedException;

  /** Puts both back. */
  void refund(int wallet, int item, int price) throws InterruptedException;
}
