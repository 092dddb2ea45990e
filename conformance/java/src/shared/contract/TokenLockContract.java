package contract;

/** For a plain client, on which the tests build a {@link TokenLock}. */
public interface TokenLockContract extends StrangerContract<TokenLock>, RenewalContract<TokenLock> {}
