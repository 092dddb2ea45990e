package conformance

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

// The first of the three keys over which rueidislock spreads a lock.
const rueidisKey = "rueidislock:0:" + lockName

// newLocker opens a connection of its own, so only the server can tell it of another's release.
func newLocker(f fixture, tweaks ...func(*rueidislock.LockerOption)) (rueidislock.Locker, error) {
	option := rueidislock.LockerOption{
		ClientOption: rueidis.ClientOption{
			InitAddress:      []string{f.where.address()},
			Dialer:           net.Dialer{Timeout: patience},
			ConnWriteTimeout: patience,
		},
		KeyValidity:    longLease,
		TryNextAfter:   patience,
		NoLoopTracking: true,
	}
	for _, tweak := range tweaks {
		tweak(&option)
	}
	return rueidislock.NewLocker(option)
}

func openLocker(f fixture, tweaks ...func(*rueidislock.LockerOption)) rueidislock.Locker {
	f.Helper()
	locker, err := newLocker(f, tweaks...)
	f.must(err)
	f.Cleanup(locker.Close)
	return locker
}

// hold takes the lock with no deadline, because rueidislock would cut the lease down to one.
func hold(f fixture, locker rueidislock.Locker) (context.Context, context.CancelFunc) {
	f.Helper()
	held, release, err := locker.TryWithContext(f.Context(), lockName)
	f.must(err)
	return held, release
}

// force takes the lock from its holder.
func force(f fixture) (context.Context, context.CancelFunc) {
	f.Helper()
	held, release, err := openLocker(f).ForceWithContext(f.Context(), lockName)
	f.must(err)
	return held, release
}

func rueidisAcquirer(noLoop bool) acquirer {
	return func(f fixture, lease time.Duration) (func() error, error) {
		locker, err := newLocker(f, func(option *rueidislock.LockerOption) {
			option.KeyValidity, option.NoLoopTracking = lease, noLoop
		})
		if err != nil {
			return nil, err
		}
		held, release, err := locker.WithContext(f.ctx, lockName)
		return func() error {
			defer locker.Close()
			defer release()
			return held.Err()
		}, err
	}
}

func TestRueidislock(t *testing.T) {
	sharedStories(t, rueidisAcquirer(true))
	story(t, standalone, "contention_without_noloop", contention(rueidisAcquirer(false)))

	story(t, standalone, "a_release_wakes_the_waiter", func(f fixture) {
		_, release := hold(f, openLocker(f))
		waiter := openLocker(f)
		_, _, err := waiter.TryWithContext(f.ctx, lockName)
		f.expectError(err, rueidislock.ErrNotLocked)
		woken := make(chan error, 1)
		go func() {
			_, release, err := waiter.WithContext(f.ctx, lockName)
			if err == nil {
				release()
			}
			woken <- err
		}()
		time.Sleep(200 * time.Millisecond)
		f.expect(len(woken) == 0, "the waiter did not wait")
		release()
		f.must(<-woken)
	})

	story(t, standalone, "the_lease_is_renewed_in_the_background", func(f fixture) {
		held, release := hold(f, openLocker(f, func(option *rueidislock.LockerOption) {
			option.ExtendInterval = 50 * time.Millisecond
		}))
		defer release()
		before := f.leaseEnd(rueidisKey)
		f.eventually(func() bool { return f.leaseEnd(rueidisKey) > before })
		f.must(held.Err())
	})

	story(t, standalone, "a_holder_is_told_when_its_lock_is_forced", func(f fixture) {
		held, release := hold(f, openLocker(f))
		defer release()
		_, releaseForced := force(f)
		defer releaseForced()
		f.eventually(func() bool { return errors.Is(held.Err(), context.Canceled) })
	})

	story(t, standalone, "a_stranger_cannot_release_a_held_lock", func(f fixture) {
		// With no tracking, this one never hears that it was ousted, and so sends its release.
		_, releaseAsStranger := hold(f, openLocker(f, func(option *rueidislock.LockerOption) {
			option.ClientOption.DisableCache, option.FallbackSETPX = true, true
		}))
		held, release := force(f)
		defer release()
		token := f.client.Get(f.ctx, rueidisKey).Val()
		releaseAsStranger()
		f.expect(token != "" && f.client.Get(f.ctx, rueidisKey).Val() == token, "the lock is gone")
		f.must(held.Err())
	})
}
