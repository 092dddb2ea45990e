package conformance

import (
	"testing"
	"time"

	"github.com/bsm/redislock"
)

func obtain(f fixture, options *redislock.Options) *redislock.Lock {
	f.Helper()
	lock, err := redislock.Obtain(f.ctx, f.client, lockName, longLease, options)
	f.must(err)
	return lock
}

func redislockAcquirer(f fixture, lease time.Duration) (func() error, error) {
	retrying := &redislock.Options{RetryStrategy: redislock.LinearBackoff(5 * time.Millisecond)}
	lock, err := redislock.Obtain(f.ctx, f.client, lockName, lease, retrying)
	return func() error { return lock.Release(f.ctx) }, err
}

func TestRedislock(t *testing.T) {
	sharedStories(t, redislockAcquirer)

	story(t, standalone, "a_stranger_can_neither_take_nor_release_a_held_lock", func(f fixture) {
		// Only a former holder has a handle with which to try a release.
		stranger := obtain(f, nil)
		f.must(stranger.Release(f.ctx))
		holder := obtain(f, nil)
		_, err := redislock.Obtain(f.ctx, f.client, lockName, longLease, nil)
		f.expectError(err, redislock.ErrNotObtained)
		f.expectError(stranger.Release(f.ctx), redislock.ErrLockNotHeld)
		f.must(holder.Release(f.ctx))
		f.expect(f.exists(lockName) == 0, "the lock outlived its release")
	})

	story(t, standalone, "renewal_moves_the_end_of_the_lease", func(f fixture) {
		holder := obtain(f, nil)
		f.must(holder.Refresh(f.ctx, 2*longLease, nil))
		left, err := holder.TTL(f.ctx)
		f.must(err)
		f.expect(left > longLease, "the lease did not move")
		f.must(holder.Release(f.ctx))
	})

	story(t, standalone, "the_holders_token_re_enters", func(f fixture) {
		outer := obtain(f, &redislock.Options{Metadata: "outer"})
		inner := obtain(f, &redislock.Options{Token: outer.Token(), Metadata: "inner"})
		stored := f.client.Get(f.ctx, lockName).Val()
		f.expect(stored == outer.Token()+"inner", "the lock holds "+stored)
		f.must(inner.Release(f.ctx))
	})

	story(t, standalone, "several_keys_are_taken_all_or_none", func(f fixture) {
		keys := []string{"other-lock", lockName}
		holder := obtain(f, nil)
		_, err := redislock.ObtainMulti(f.ctx, f.client, keys, longLease, nil)
		f.expectError(err, redislock.ErrNotObtained)
		f.must(holder.Release(f.ctx))
		f.expect(f.exists(keys...) == 0, "a refused try left a key")
		both, err := redislock.ObtainMulti(f.ctx, f.client, keys, longLease, nil)
		f.must(err)
		f.expect(f.exists(keys...) == 2, "not every key was taken")
		f.must(both.Release(f.ctx))
	})
}
