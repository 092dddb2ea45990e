package shop.giftcards;

public interface GiftCards {
  /** False if the card has too little on it. */
  boolean spend(int card, int amount);

  void topUp(int card, int amount);
}
