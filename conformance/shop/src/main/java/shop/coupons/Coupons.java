package shop.coupons;

public interface Coupons {
  /** Uses a coupon once. False if it is used up, or is being used right now. */
  boolean redeem(int coupon);
}
