package conformance

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
)

func newMutex(f fixture, lease time.Duration, options ...redsync.Option) *redsync.Mutex {
	return newMutexOn(redsync.New(goredis.NewPool(f.client)), lease, options...)
}

func newMutexOn(nodes *redsync.Redsync, lease time.Duration, options ...redsync.Option) *redsync.Mutex {
	options = append(options,
		redsync.WithExpiry(lease),
		redsync.WithTries(math.MaxInt),
		// Pauses of different lengths keep rivals from splitting the votes again and again.
		redsync.WithRetryDelayFunc(func(tries int) time.Duration {
			return rand.N(time.Duration(min(tries, 20)) * 10 * time.Millisecond)
		}),
		// By default a request gets a twentieth of the lease, which a busy machine can miss.
		redsync.WithTimeoutFactor(1),
	)
	return nodes.NewMutex(lockName, options...)
}

// granted folds redsync's two results into one.
func granted(ok bool, err error) error {
	if !ok && err == nil {
		return errors.New("refused")
	}
	return err
}

func TestRedsync(t *testing.T) {
	sharedStories(t, func(f fixture, lease time.Duration) (func() error, error) {
		mutex := newMutex(f, lease)
		return func() error { return granted(mutex.Unlock()) }, mutex.LockContext(f.ctx)
	})

	story(t, standalone, "a_stranger_can_neither_take_nor_release_a_held_lock", func(f fixture) {
		holder := newMutex(f, longLease)
		f.must(holder.LockContext(f.ctx))
		stranger := newMutex(f, longLease, redsync.WithValue("stranger"))
		var taken *redsync.ErrTaken
		f.expect(errors.As(stranger.TryLock(), &taken), "the stranger's try was not refused")
		f.expect(errors.As(granted(stranger.Unlock()), &taken), "its release was not refused")
		f.expect(errors.As(granted(stranger.Extend()), &taken), "its renewal was not refused")
		f.must(granted(holder.Valid()))
		f.must(granted(holder.Unlock()))
		f.expect(f.exists(lockName) == 0, "the lock outlived its release")
	})

	renewal := func(options ...redsync.Option) func(fixture) {
		return func(f fixture) {
			holder := newMutex(f, longLease, options...)
			f.must(holder.LockContext(f.ctx))
			before := f.leaseEnd(lockName)
			time.Sleep(10 * time.Millisecond)
			f.must(granted(holder.Extend()))
			f.expect(f.leaseEnd(lockName) > before, "the lease did not move")
			f.must(granted(holder.Unlock()))
		}
	}
	story(t, standalone, "renewal_moves_the_end_of_the_lease", renewal())
	story(t, standalone, "renewal_with_set_nx_moves_it_too", renewal(redsync.WithSetNXOnExtend()))
}
